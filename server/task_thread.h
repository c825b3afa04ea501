#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

namespace oned {

/// A thread that runs tasks one after another, each no earlier than its time. It sleeps in between.
/// Thread-safe. Tasks must not throw.
class TaskThread {
 public:
  using Clock = std::chrono::steady_clock;
  using Id = std::pair<Clock::time_point, uint64_t>;

  explicit TaskThread(const char* name);
  ~TaskThread() { stop(); }

  Id at(Clock::time_point time, std::function<void()> task);
  void post(std::function<void()> task) { at(Clock::now(), std::move(task)); }
  /// A task that has begun goes on.
  void cancel(Id id);
  /// Runs the tasks that are due, drops the others, and waits for that.
  void stop();

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Id, std::function<void()>> tasks_;
  uint64_t count_ = 0;
  /// When it will look again by itself.
  Clock::time_point alarm_ = Clock::time_point::min();
  bool is_stopping_ = false;
  std::thread thread_;
};

/// Calls a function each second on a thread, for as long as it says that there is more to watch.
class Sweeper {
 public:
  Sweeper(TaskThread& thread, std::function<bool()> sweep)
      : thread_(thread), sweep_(std::move(sweep)) {}

  /// Cheap if it runs already.
  void start();

 private:
  TaskThread& thread_;
  const std::function<bool()> sweep_;
  std::atomic<bool> is_due_ = false;
};

template <class Period>
TaskThread::Clock::duration as_duration(double count) {
  return std::chrono::round<TaskThread::Clock::duration>(
      std::chrono::duration<double, Period>(count));
}

}  // namespace oned
