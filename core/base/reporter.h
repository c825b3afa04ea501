#pragma once

#include <cstdint>
#include <string_view>

namespace oned {

enum class Severity { kDetail, kInfo, kWarning };

/// Where a running step tells the user what it does. This base class drops everything.
/// Calls come from one thread at a time.
class Reporter {
 public:
  virtual ~Reporter() = default;

  /// One line for standard error and the step's log file. Details show only with --verbose.
  virtual void log(Severity /*severity*/, std::string_view /*line*/) {}
  virtual void progress(std::string_view /*activity*/, int64_t /*done*/, int64_t /*total*/) {}
  /// The step's result, for standard output, verbatim.
  virtual void print(std::string_view /*text*/) {}

  void detail(std::string_view line) { log(Severity::kDetail, line); }
  void info(std::string_view line) { log(Severity::kInfo, line); }
  void warn(std::string_view line) { log(Severity::kWarning, line); }
};

}  // namespace oned
