#pragma once

#include <span>
#include <unordered_map>

#include "core/runtime/task.h"

namespace oned {

/// Where the values that are not constants lie in a session's arena.
struct MemoryPlan {
  std::unordered_map<const Value*, int64_t> offsets;
  int64_t arena_bytes = 0;
  /// The most bytes that are needed at one time.
  int64_t peak_bytes = 0;
};

MemoryPlan plan_memory(const Graph& graph, std::span<const Task> tasks);

}  // namespace oned
