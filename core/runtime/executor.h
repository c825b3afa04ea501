#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <span>
#include <vector>

#include "core/base/thread_pool.h"
#include "core/runtime/plan.h"
#include "core/runtime/workspace.h"

namespace oned {

/// When one thread worked on a task.
struct TaskSpan {
  size_t task;
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::time_point end;
};
/// By thread.
using Timeline = std::vector<std::vector<TaskSpan>>;

/// A plan tied to a session's memory, queues and threads. Its kinds differ in when they run a task.
class Executor {
 public:
  Executor(std::shared_ptr<const Plan> plan, Team& team,
           std::shared_ptr<Workspace> workspace = std::make_shared<Workspace>());
  virtual ~Executor() = default;

  const Plan& plan() const { return *plan_; }

  /// The kernel that runs a task, or null if it has nothing to do.
  const Kernel* kernel(size_t task) const { return steps_[task].kernel; }
  void choose_variant(size_t task, size_t variant);

  /// Points the tasks at the stage's inputs and at `results`, and enters the segment's outputs into
  /// `bindings`. Call it before each run, since other executors may have moved the arena.
  void bind(std::span<Binding> bindings, Buffer& results);
  /// The same for a plan that is a whole entry graph. The inputs are read in place.
  void set_inputs(std::span<const TensorView> inputs);
  /// Runs tasks [first, end) in one parallel region, and waits for the devices.
  void run(size_t first, size_t end);
  /// Runs all tasks. It waits for a device after each of its tasks, to learn when that ends.
  Timeline run_traced();

  /// Of a value that the host has.
  TensorView view(const Value& value) const;
  std::vector<TensorView> outputs() const;

 protected:
  virtual void run_tasks(size_t first, size_t end) = 0;

  int64_t tiles(size_t task) const { return steps_[task].tiles; }
  bool has_tiles_to_share() const { return has_tiles_to_share_; }
  /// All of a task's tiles, on this thread.
  void run_whole(size_t task, int thread);
  /// Makes the tasks' tiles untaken, ahead of help_with().
  void reset_tiles(size_t first, size_t end);
  /// Runs tiles of a task until none is left to take. Returns whether that finished the task.
  bool help_with(size_t task, int thread);
  bool is_finished(size_t task) const { return finished_[task].value == steps_[task].tiles; }

  Team& team() const { return team_; }
  const Workspace& workspace() const { return *workspace_; }

 private:
  struct Step {
    const Kernel* kernel = nullptr;
    int64_t tiles = 0;
    std::vector<const std::byte*> inputs;
    std::vector<std::byte*> outputs;
    std::vector<DeviceBuffer*> device_inputs;
    std::vector<DeviceBuffer*> device_outputs;
    std::optional<DeviceOperands> device;
  };
  /// A pointer that follows its space.
  template <class Byte>
  struct Link {
    Byte** pointer;
    Place place;
  };
  struct DeviceLink {
    DeviceBuffer** pointer;
    const DeviceWorkspace* workspace;
    size_t buffer;
  };
  struct Output {
    int slot;
    Binding binding;
  };
  struct alignas(Buffer::kAlignment) Counter {
    std::atomic<int64_t> value;
  };

  void link_host(const Task& task, Step& step);
  void link_device(const Task& task, Step& step);
  void link_input(const std::byte*& pointer, const Value* value);
  void move_space(int space, const std::byte* start);
  void relink();
  Operands operands(const Step& step) const;
  int64_t take_tiles(size_t task, int thread);
  template <class Work>
  int64_t traced(size_t task, int thread, const Work& work);

  std::shared_ptr<const Plan> plan_;
  Team& team_;
  std::shared_ptr<Workspace> workspace_;
  std::vector<Step> steps_;
  std::vector<Output> outputs_;

  std::vector<std::byte*> spaces_;
  bool spaces_moved_ = false;
  std::vector<Link<const std::byte>> reads_;
  std::vector<Link<std::byte>> writes_;
  std::vector<DeviceLink> device_links_;

  bool has_tiles_to_share_ = false;
  /// By task and thread: how many tiles of that thread's share are taken.
  std::vector<Counter> taken_;
  /// By task. Threads wait for tiles, not for each other, so one that is late delays nobody.
  std::vector<Counter> finished_;
  /// Empty but in run_traced().
  Timeline timeline_;
};

}  // namespace oned
