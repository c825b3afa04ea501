#pragma once

#include <span>
#include <vector>

#include "core/runtime/memory_plan.h"
#include "core/runtime/segment.h"
#include "core/runtime/task.h"

namespace oned {

/// A segment prepared for running: its tasks in order, and their memory. Immutable.
class Plan {
 public:
  /// `next` is null if the routine ends with this segment.
  Plan(const Stage& stage, Segment segment, Stage* next, const Backends& backends, Purpose purpose,
       const Preparation& preparation);

  const Stage& stage() const { return stage_; }
  const Graph& graph() const { return segment_.graph; }
  std::span<const Task> tasks() const { return tasks_; }
  const MemoryPlan& memory() const { return memory_; }

  /// See Segment::call.
  const Node* call() const { return segment_.call; }
  Stage* next() const { return next_; }

  /// The routine's value that a value of graph() stands for.
  const Value& origin(const Value& value) const { return *segment_.origins.at(&value); }
  /// The model's.
  const Value& original(const Value& value) const {
    return stage_.routine().original(origin(value));
  }

 private:
  const Stage& stage_;
  Segment segment_;
  Stage* next_;
  std::vector<Task> tasks_;
  MemoryPlan memory_;
};

}  // namespace oned
