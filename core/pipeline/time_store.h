#pragma once

#include <filesystem>
#include <mutex>

#include "core/pipeline/step_host.h"

namespace oned {

/// Keeps exec_time.json and its side file, without looking into them. Thread-safe.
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

}  // namespace oned
