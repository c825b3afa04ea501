#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "core/base/reporter.h"

namespace oned {

/// Shows a step's events: progress as a bar on a terminal, and as plain lines elsewhere.
class Console : public Reporter {
 public:
  explicit Console(bool verbose);
  ~Console() override { erase_bar(); }

  /// From now on, every line goes to this file too. Fails as ONE does if it cannot be written.
  void keep_log(const std::filesystem::path& path);
  /// Writes a line to the log file alone.
  void record(std::string_view line);

  void log(Severity severity, std::string_view line) override;
  void progress(std::string_view activity, int64_t done, int64_t total) override;
  void print(std::string_view text) override;

 private:
  void draw_bar(int percent);
  void erase_bar();

  const bool verbose_;
  const bool is_terminal_;
  std::ofstream log_file_;
  bool bar_is_drawn_ = false;
  std::string activity_;
  int shown_percent_ = 0;
};

}  // namespace oned
