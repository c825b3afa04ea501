#pragma once

#include "core/ir/graph.h"

namespace oned {

/// Names the graph's outputs, and makes all its names unique. Inputs keep theirs before outputs do,
/// and those before the rest.
void name_ports(Graph& graph, const std::vector<std::string>& outputs);

}  // namespace oned
