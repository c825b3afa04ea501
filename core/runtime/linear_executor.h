#pragma once

#include "core/runtime/executor.h"

namespace oned {

/// Runs a plan's tasks one after another, with each task's tiles shared among the threads.
class LinearExecutor : public Executor {
 public:
  using Executor::Executor;

 private:
  void run_tasks(size_t first, size_t end) override;
  // These return the first task that they did not come to.
  size_t run_region(size_t first, size_t end);
  size_t work(size_t first, size_t end, int thread);

  /// Whether a thread has failed, or the caller has been called away.
  std::atomic<bool> is_ending_ = false;
  WaitingRoom barrier_;
};

}  // namespace oned
