#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "core/base/team.h"

namespace oned {

/// Lets threads wait for a condition on sequentially consistent atomics. They spin first, because
/// waking takes longer than most waits, and then sleep, because spinning starves a busy machine.
class WaitingRoom {
 public:
  template <class Condition>
  void wait_until(const Condition& ready) {
    if (!spin_until(ready)) sleep_until(ready);
  }

  /// Only the first half. False if it has given up.
  template <class Condition>
  static bool spin_until(const Condition& ready) {
    if (ready()) return true;
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    do {
      for (int spin = 0; spin < 32; ++spin) {
        relax();
        if (ready()) return true;
      }
    } while (std::chrono::steady_clock::now() < deadline);
    return false;
  }

  /// Only the second half.
  template <class Condition>
  void sleep_until(const Condition& ready) {
    if (ready()) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, ready);
    --sleepers_;
    lock.unlock();
    leave_the_wakers_core();
  }

  /// Call after making a condition true.
  void notify();
  /// Wakes only one of those that sleep.
  void notify_one();

 private:
  static constexpr std::chrono::microseconds kSpinTime{200};
  static void relax();
  /// In a virtual machine, Linux often wakes a thread on its waker's core while another is idle.
  /// Two that take turns there never look busy enough to be parted.
  void leave_the_wakers_core() const;

  std::atomic<int> wakers_core_ = -1;
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
};

/// A team with helpers of its own.
class ThreadPool final : public Team {
 public:
  /// `threads` counts the caller.
  explicit ThreadPool(int threads);
  ~ThreadPool() override;

  int threads() const override { return static_cast<int>(helpers_.size()) + 1; }

 private:
  void run_erased(const void* work, Call call) override;
  void help(int thread);
  void call_work(int thread);

  std::mutex region_mutex_;
  const void* work_ = nullptr;
  Call call_ = nullptr;
  std::atomic<uint64_t> region_ = 0;  // Odd while a region is open.
  std::atomic<int> inside_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  WaitingRoom idle_;
  WaitingRoom leaving_;
  std::vector<std::jthread> helpers_;
};

}  // namespace oned
