#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "proto/oned/v1/inference_protocol.h"
#include "server/caller.h"
#include "server/refusal.h"

namespace oned {

/// Counts each user's calls, a second at a time. Thread-safe.
class CallRates {
 public:
  explicit CallRates(int64_t per_second) : per_second_(per_second) {}

  /// Refuses a call that is one too many.
  void count(const Caller& caller) {
    if (caller.is_exempt) return;
    const Clock::time_point now = Clock::now();
    std::unique_lock lock(mutex_);
    Second& second = by_user_[caller.user];
    if (now >= second.end) second = {now + std::chrono::seconds(1)};
    const int64_t calls = ++second.calls;
    lock.unlock();
    if (calls <= per_second_) return;
    throw Refusal(
        Code::kUnavailable,
        concat("you have made ", calls,
               " calls within a second, and the daemon's --user_calls_per_second is ", per_second_),
        v1::kTooManyCalls);
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Second {
    Clock::time_point end;
    int64_t calls = 0;
  };

  const int64_t per_second_;
  std::mutex mutex_;
  std::map<std::string, Second> by_user_;
};

}  // namespace oned
