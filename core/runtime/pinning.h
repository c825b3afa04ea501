#pragma once

#include <optional>

#include "core/ir/graph.h"

namespace oned {

/// Works out all shapes anew from the inputs'. Fails if an operator cannot take them.
void propagate_shapes(Graph& graph);

/// A copy in which each input's unknown first size is 1. None if no input has one, or if the graph
/// cannot take that.
std::optional<Graph> with_batch_of_one(const Graph& graph);

}  // namespace oned
