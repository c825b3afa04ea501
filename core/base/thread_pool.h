#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace oned {

/// Lets threads wait for a condition on sequentially consistent atomics. They spin first, because
/// waking takes longer than most waits, and then sleep, because spinning starves a busy machine.
class WaitingRoom {
 public:
  template <class Condition>
  void wait_until(const Condition& ready) {
    if (ready()) return;
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    do {
      for (int spin = 0; spin < 32; ++spin) {
        relax();
        if (ready()) return;
      }
    } while (std::chrono::steady_clock::now() < deadline);
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, ready);
    --sleepers_;
    lock.unlock();
    leave_the_wakers_core();
  }

  /// Call after making a condition true.
  void notify();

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

/// Threads that help their caller through one parallel region at a time.
class ThreadPool {
 public:
  /// `threads` counts the caller.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int threads() const { return static_cast<int>(helpers_.size()) + 1; }

  /// Calls `work(0)` here and `work(thread)` on each helper that wakes before that returns. So
  /// `work` must share out its items by itself, and be able to finish them alone. Returns when all
  /// calls have, and rethrows the first exception. Allocates nothing.
  template <class Work>
  void run(const Work& work) {
    run_erased(&work, [](const void* it, int thread) { (*static_cast<const Work*>(it))(thread); });
  }

  /// Calls `body(index, thread)` for each index below `count`.
  template <class Body>
  void for_each(int64_t count, const Body& body) {
    std::atomic<int64_t> next = 0;
    run([&](int thread) {
      for (int64_t index = next++; index < count; index = next++) body(index, thread);
    });
  }

 private:
  using Call = void (*)(const void*, int);
  void run_erased(const void* work, Call call);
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
