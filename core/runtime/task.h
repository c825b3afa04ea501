#pragma once

#include <string>
#include <vector>

#include "core/runtime/backend.h"
#include "core/runtime/backends.h"

namespace oned {

/// A claim that the plan took.
struct Task {
  std::string backend;
  Claim claim;
  /// None for a task that has nothing to do: its output is empty, or its input's bytes.
  Variants variants;
  bool is_alias = false;

  const Node& last_node() const { return *claim.nodes.back(); }
  std::span<Value* const> outputs() const { return last_node().outputs(); }
};

/// Gives each operator of a static graph to the first backend that claims it, and prepares the
/// kernels. The tasks are in execution order.
std::vector<Task> schedule(const Graph& graph, const Backends& backends, Fusion fusion,
                           const Preparation& preparation);

}  // namespace oned
