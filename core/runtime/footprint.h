#pragma once

#include <optional>

#include "core/ir/graph.h"
#include "core/runtime/backends.h"

namespace oned {

struct Footprint {
  int64_t arena_bytes;
  /// The peak of live tensors, which no arena can be smaller than.
  int64_t live_bytes;
};

/// What a run of a graph needs for its activations, found without reading its weights. None if that
/// depends on the inputs, or if the graph cannot run.
std::optional<Footprint> static_footprint(const Graph& graph, const Backends& backends);

}  // namespace oned
