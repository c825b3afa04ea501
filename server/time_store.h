#pragma once

#include <filesystem>
#include <mutex>

#include "core/pipeline/step_host.h"

namespace oned {
namespace v1 {
class Times;
}

/// Keeps exec_time.json and its side file, which only workers look into. Thread-safe.
class TimeStore {
 public:
  explicit TimeStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

  TimeFiles read() const;
  /// See StepHost::replace_times(). `expected` is what the caller has read.
  std::optional<std::string> replace(const TimeFiles& expected, const TimeFiles& files,
                                     OldTimes old);

 private:
  TimeFiles read_files() const;
  std::filesystem::path set_aside();

  const std::filesystem::path folder_;
  mutable std::mutex mutex_;
};

v1::Times to_message(const TimeFiles& files);
TimeFiles from_message(const v1::Times& message);

}  // namespace oned
