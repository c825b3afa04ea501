#pragma once

#include <span>
#include <unordered_map>
#include <unordered_set>

#include "core/runtime/task_order.h"

namespace oned {

/// The memory that a segment's values lie in. Input `i` has space kFirstInput + i, wherever the
/// caller or an earlier segment left it.
enum Space : int {
  /// All segments of a session share it.
  kArena,
  /// Lasts until the stage runs again.
  kResults,
  kFirstInput,
};

struct Place {
  int space;
  int64_t offset;
};

struct MemoryPlan {
  /// Of the values that are not constants.
  std::unordered_map<const Value*, Place> places;
  /// Concatenations and splits whose parts lie within their whole, so that they need not run.
  std::unordered_set<const Node*> needless;
  int64_t arena_bytes = 0;
  /// The most bytes of the arena that are in use at once.
  int64_t live_bytes = 0;
  int64_t result_bytes = 0;
};

/// For the host's values. Two share memory only if `order` keeps all their uses apart. `outputs` is
/// where the graph's outputs go.
MemoryPlan plan_memory(const Graph& graph, std::span<const Task> tasks, const TaskOrder& order,
                       Space outputs);

}  // namespace oned
