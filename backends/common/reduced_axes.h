#pragma once

#include <optional>

#include "core/ir/graph.h"

namespace oned {

/// A reduction's input as [outer, reduced, inner], if its axes, a constant, lie together.
std::optional<Dims> around_reduced_axes(const Node& node);

}  // namespace oned
