#pragma once

#include "core/runtime/executor.h"

namespace oned {

/// Runs a plan's tasks one after another, with each task's tiles shared among the threads.
class LinearExecutor : public Executor {
 public:
  using Executor::Executor;

 private:
  void run_tasks(size_t first, size_t end) override;
  void work(size_t first, size_t end, int thread);

  std::atomic<bool> failed_ = false;
  WaitingRoom barrier_;
};

}  // namespace oned
