#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "core/runtime/backend.h"
#include "core/runtime/backends.h"

namespace oned {

/// A claim that the plan took.
struct Task {
  std::string backend;
  Claim claim;
  /// None for a task that has nothing to do: its outputs are empty, or lie where its inputs do.
  Variants variants;
  bool is_alias = false;

  const Node& last_node() const { return *claim.nodes.back(); }
  std::span<Value* const> outputs() const { return last_node().outputs(); }
};

/// The task of the first backend that claims a node with static shapes, not yet prepared.
Task task_for(const Node& node, const Backends& backends, Fusion fusion);

/// The tasks for a static graph, in execution order. The nodes in `for_fallback` go to the last
/// backend.
std::vector<Task> schedule(const Graph& graph, const Backends& backends, Fusion fusion,
                           const std::unordered_set<const Node*>& for_fallback);

}  // namespace oned
