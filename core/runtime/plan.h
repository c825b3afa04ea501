#pragma once

#include <span>
#include <vector>

#include "core/runtime/backends.h"
#include "core/runtime/device_memory.h"
#include "core/runtime/memory_plan.h"
#include "core/runtime/segment.h"
#include "core/runtime/transfers.h"
#include "core/runtime/tuning.h"

namespace oned {

class Placer;
class TaskSelector;

struct PlanOptions {
  Purpose purpose = Purpose::kRunning;
  Fusion fusion = Fusion::kAllowed;
  /// Whether tasks may run in any order that their inputs allow, or at once. That takes more
  /// memory.
  bool allows_reordering = false;
  const Placer* placer = nullptr;
  const Tuning* tuning = nullptr;
};

/// A segment prepared for running: its tasks in order, and their memory. Immutable.
class Plan {
 public:
  /// `next` is null if the routine ends with this segment.
  Plan(const Stage& stage, Segment segment, Stage* next, const Backends& backends,
       const PlanOptions& options, const Preparation& preparation);

  const Stage& stage() const { return stage_; }
  const Graph& graph() const { return segment_.graph; }
  std::span<const Task> tasks() const { return tasks_; }
  const TaskOrder& order() const { return order_; }
  const MemoryPlan& memory() const { return memory_; }
  std::span<const DeviceMemory> devices() const { return devices_; }

  /// See Segment::call.
  const Node* call() const { return segment_.call; }
  Stage* next() const { return next_; }

  /// The routine's value that a value of graph() stands for.
  const Value& origin(const Value& value) const { return *segment_.origins.at(&value); }
  /// The model's.
  const Value& original(const Value& value) const {
    return stage_.routine().original(origin(value));
  }
  /// Null for a node without outputs.
  const Node* original(const Node& node) const {
    return node.outputs().empty() ? nullptr : original(*node.output()).producer();
  }

 private:
  /// Both return false if a backend failed, after telling the selector where.
  bool prepare_tasks(const Preparation& preparation, TaskSelector& selector);
  bool fits_devices(TaskSelector& selector);

  const Stage& stage_;
  Segment segment_;
  Stage* next_;
  DeviceValues device_values_;
  std::vector<Task> tasks_;
  TaskOrder order_;
  MemoryPlan memory_;
  std::vector<DeviceMemory> devices_;
};

}  // namespace oned
