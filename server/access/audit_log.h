#pragma once

#include <filesystem>
#include <fstream>
#include <mutex>

#include "server/caller.h"
#include "server/refusal.h"

namespace oned {

/// Who did what, and who was turned away: a line of JSON for each. Thread-safe.
class AuditLog {
 public:
  explicit AuditLog(std::filesystem::path path);

  void record(const Caller& caller, std::string_view action, std::string_view subject, Code result);

 private:
  const std::filesystem::path path_;
  std::mutex mutex_;
  std::ofstream file_;
  /// The second in which it has last recorded refusals, and how many.
  std::time_t second_ = 0;
  int refusals_ = 0;
};

}  // namespace oned
