#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>

namespace oned {

/// Tracks the calls in progress, to tell when the daemon is idle or has drained. Thread-safe.
class Activity {
 public:
  using Clock = std::chrono::steady_clock;

  /// Counts as work while it lives.
  class Call {
   public:
    /// Fails as unavailable if the daemon is draining.
    explicit Call(Activity& activity);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

   private:
    Activity& activity_;
  };

  /// `on_change` is called, from any thread, when draining starts, and when a call ends after that.
  explicit Activity(std::function<void()> on_change) : on_change_(std::move(on_change)) {}

  /// Starts the idle time anew.
  void touch();
  /// Zero while there is a call.
  Clock::duration idle_time() const;
  int calls() const;

  void start_draining();
  /// Nothing if it is not draining.
  std::optional<Clock::duration> draining_time() const;

 private:
  const std::function<void()> on_change_;
  mutable std::mutex mutex_;
  int calls_ = 0;
  Clock::time_point last_use_ = Clock::now();
  std::optional<Clock::time_point> draining_since_;
};

}  // namespace oned
