#pragma once

#include "core/ir/graph.h"
#include "core/ops/copying.h"

namespace oned {

/// A dense tensor, read in another order of its axes.
StridedBox permuted(const Dims& dims, const Dims& permutation);
/// Where the output's elements lie in input 0, for a transpose, a slice, a broadcast, or a move
/// between depth and space. The other inputs must be constants.
StridedBox source_box(const Node& node);

}  // namespace oned
