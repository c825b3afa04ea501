#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace oned {

/// Wakes those who wait for a change that this daemon makes.
class Bell {
 public:
  uint64_t count() const {
    const std::lock_guard lock(mutex_);
    return count_;
  }
  void ring() {
    const std::lock_guard lock(mutex_);
    ++count_;
    rung_.notify_all();
  }
  /// Until it has rung since `count` was taken.
  void wait(uint64_t count, std::chrono::milliseconds patience) const {
    std::unique_lock lock(mutex_);
    rung_.wait_for(lock, patience, [&] { return count_ != count; });
  }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable rung_;
  uint64_t count_ = 0;
};

}  // namespace oned
