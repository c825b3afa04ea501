#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "core/base/thread_pool.h"
#include "core/runtime/plan.h"
#include "core/runtime/workspace.h"

namespace oned {

/// Runs a plan's tasks one after another, with each task's tiles shared among the threads.
class LinearExecutor {
 public:
  LinearExecutor(std::shared_ptr<const Plan> plan, ThreadPool& pool,
                 std::shared_ptr<Workspace> workspace = std::make_shared<Workspace>());

  const Plan& plan() const { return *plan_; }

  /// The kernel that runs a task, or null if it has nothing to do.
  const Kernel* kernel(size_t task) const { return steps_[task].kernel; }
  void choose_variant(size_t task, size_t variant);

  /// Points the tasks at the stage's inputs and at `results`, and enters the segment's outputs into
  /// `bindings`. Call it before each run, since other executors may have moved the arena.
  void bind(std::span<Binding> bindings, Buffer& results);
  /// The same for a plan that is a whole entry graph. The inputs are read in place.
  void set_inputs(std::span<const TensorView> inputs);
  /// Runs tasks [first, end) in one parallel region.
  void run(size_t first, size_t end);

  TensorView view(const Value& value) const;
  std::vector<TensorView> outputs() const;

 private:
  struct Step {
    const Kernel* kernel = nullptr;
    int64_t tiles = 0;
    std::vector<const std::byte*> inputs;
    std::vector<std::byte*> outputs;
  };
  /// A pointer that follows its space.
  template <class Byte>
  struct Link {
    Byte** pointer;
    Place place;
  };
  struct Output {
    int slot;
    Binding binding;
  };
  struct alignas(Buffer::kAlignment) Counter {
    std::atomic<int64_t> value;
  };

  void link_input(const std::byte*& pointer, const Value* value);
  void move_space(int space, const std::byte* start);
  void relink();
  void run_alone(size_t first, size_t end);
  void work(size_t first, size_t end, int thread);
  int64_t take_tiles(size_t task, int thread);

  std::shared_ptr<const Plan> plan_;
  ThreadPool& pool_;
  std::shared_ptr<Workspace> workspace_;
  std::vector<Step> steps_;
  std::vector<Output> outputs_;

  std::vector<std::byte*> spaces_;
  bool spaces_moved_ = false;
  std::vector<Link<const std::byte>> reads_;
  std::vector<Link<std::byte>> writes_;

  /// By task and thread: how many tiles of that thread's share are taken. Empty if there is no work
  /// to share.
  std::vector<Counter> taken_;
  /// By task. Threads wait for tiles, not for each other, so one that is late delays nobody.
  std::vector<Counter> finished_;
  std::atomic<bool> failed_ = false;
  WaitingRoom barrier_;
};

}  // namespace oned
