#include "server/task_thread.h"

#include <pthread.h>

#include <utility>

namespace oned {

TaskThread::TaskThread(const char* name) : thread_([this] { run(); }) {
  pthread_setname_np(thread_.native_handle(), name);
}

TaskThread::Id TaskThread::at(Clock::time_point time, std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  const Id id = {time, ++count_};
  tasks_.emplace(id, std::move(task));
  if (time < alarm_) changed_.notify_one();
  return id;
}

void TaskThread::cancel(Id id) {
  std::unique_lock lock(mutex_);
  const auto task = tasks_.extract(id);
  lock.unlock();  // What the task holds may post as it goes.
}

void TaskThread::stop() {
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  changed_.notify_one();
  lock.unlock();
  if (thread_.joinable()) thread_.join();
  lock.lock();
  const auto dropped = std::exchange(tasks_, {});
  lock.unlock();
}

void TaskThread::run() {
  for (std::unique_lock lock(mutex_);;) {
    const auto next = tasks_.empty() ? Clock::time_point::max() : tasks_.begin()->first.first;
    if (next <= Clock::now()) {
      auto task = tasks_.extract(tasks_.begin());
      lock.unlock();
      task.mapped()();
      task = {};
      lock.lock();
      continue;
    }
    if (is_stopping_) return;
    alarm_ = next;
    tasks_.empty() ? changed_.wait(lock) : void(changed_.wait_until(lock, next));
    alarm_ = Clock::time_point::min();
  }
}

void Sweeper::start() {
  if (is_due_.exchange(true)) return;
  thread_.at(TaskThread::Clock::now() + std::chrono::seconds(1), [this] {
    is_due_ = false;
    if (sweep_()) start();
  });
}

}  // namespace oned
