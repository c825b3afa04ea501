#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "core/runtime/memory_plan.h"
#include "core/runtime/task.h"

namespace oned {

/// A graph prepared for inputs of certain shapes: its tasks in order, and their memory. Immutable.
class Plan {
 public:
  Plan(const Graph& source, std::span<const TensorView> inputs, const Backends& backends,
       Fusion fusion, const Preparation& preparation);

  /// The source with static shapes, and its constant operators folded.
  const Graph& graph() const { return graph_; }
  std::span<const Task> tasks() const { return tasks_; }
  const MemoryPlan& memory() const { return memory_; }

  /// The source's value that a value of graph() stands for.
  const Value& original(const Value& value) const { return *originals_.at(&value); }
  /// Whether the inputs have the types and shapes of this plan.
  bool fits(std::span<const TensorView> inputs) const;

 private:
  void specialize(std::span<const TensorView> inputs);

  Graph graph_;
  std::unordered_map<const Value*, const Value*> originals_;
  std::vector<Task> tasks_;
  MemoryPlan memory_;
};

}  // namespace oned
