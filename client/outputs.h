#pragma once

#include <cstdint>
#include <filesystem>
#include <list>
#include <string>

#include "client/interrupt.h"
#include "core/base/file.h"
#include "core/options/invocation.h"

namespace oned {

/// Receives a job's artifacts beside the outputs that the user named, and moves them into place
/// only on commit(). It writes nowhere else, whatever the daemon sends.
class Outputs {
 public:
  /// Fails at once if an output cannot be written.
  explicit Outputs(const Invocation& invocation);

  /// Where the step's log belongs. Creates the folder for it if the output is a new folder.
  std::filesystem::path prepare_log_path() const;

  /// `path` is empty for a file output, and else relative to the output folder.
  void begin_artifact(const std::string& option, const std::string& path, uint64_t size);
  void append(std::string_view data);

  enum class Which { kAll, kOnlyForDebugging };
  /// A folder is merged into the one that is there: files that the job did not make stay. Returns
  /// the folders for debugging that got anything.
  std::vector<std::filesystem::path> commit(Which which = Which::kAll);

 private:
  struct Output {
    Output(const Option& option, const std::filesystem::path& target);

    const Option& option;
    /// With symbolic links resolved, so that we write through them.
    std::filesystem::path target;
    StagingPath staging;
  };

  void finish_artifact();

  std::list<Output> outputs_;
  std::filesystem::path log_path_;
  /// The artifact that is arriving.
  Descriptor file_;
  std::filesystem::path file_target_;
  uint64_t bytes_awaited_ = 0;
};

}  // namespace oned
