#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "core/base/thread_pool.h"
#include "core/runtime/plan.h"

namespace oned {

/// Runs a plan's tasks one after another, with each task's tiles shared among the threads.
/// It owns the memory that they write.
class LinearExecutor {
 public:
  LinearExecutor(std::shared_ptr<const Plan> plan, ThreadPool& pool);

  const Plan& plan() const { return *plan_; }
  TensorView view(const Value& value) const;
  std::span<const TensorView> outputs() const { return outputs_; }

  /// The kernel that runs a task, or null if it has nothing to do.
  const Kernel* kernel(size_t task) const { return steps_[task].kernel; }
  void choose_variant(size_t task, size_t variant);

  void set_inputs(std::span<const TensorView> inputs);
  /// Runs tasks [first, end) in one parallel region.
  void run(size_t first, size_t end);

 private:
  struct Step {
    const Kernel* kernel = nullptr;
    int64_t tiles = 0;
    std::vector<const std::byte*> inputs;
    std::vector<std::byte*> outputs;
  };
  struct alignas(Buffer::kAlignment) Counter {
    std::atomic<int64_t> value;
  };

  std::byte* address(const Value& value) const;
  void work(size_t first, size_t end, int thread);
  int64_t take_tiles(size_t task, int thread);

  std::shared_ptr<const Plan> plan_;
  ThreadPool& pool_;
  Buffer arena_;
  std::vector<Buffer> scratch_;
  std::vector<Step> steps_;
  std::vector<TensorView> outputs_;

  /// By task and thread: how many tiles of that thread's share are taken.
  std::vector<Counter> taken_;
  /// By task. Threads wait for tiles, not for each other, so one that is late delays nobody.
  std::vector<Counter> finished_;
  std::atomic<bool> failed_ = false;
  WaitingRoom barrier_;
};

}  // namespace oned
