#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/base/file.h"

namespace oned {

using Environment = std::map<std::string, std::string>;

Environment environment_of_this_process();

/// Another program, started with no shell in between. It has our standard input.
class ChildProcess {
 public:
  using Reader = std::function<void(std::string_view)>;
  struct Settings {
    /// The first is the program's path.
    std::vector<std::string> words;
    Environment environment;
    /// Empty for ours.
    std::filesystem::path folder;
    /// These get what it writes, as it comes. A stream without one stays ours.
    Reader on_output;
    Reader on_error_line;
  };

  explicit ChildProcess(Settings settings);

  pid_t pid() const { return pid_; }
  /// Fails with the program's own exit status, as a shell gives it, and calls it `name`.
  void wait_for_success(const std::string& name);

 private:
  /// False if neither stream has had anything within that time.
  bool relay(int milliseconds);
  void relay_lines(std::string_view text);

  Settings settings_;
  Descriptor output_;
  Descriptor errors_;
  std::string unended_line_;
  pid_t pid_ = 0;
};

}  // namespace oned
