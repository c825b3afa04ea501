#pragma once

#include "core/ir/graph.h"

namespace oned {

/// The multiply-adds of one run of a layer: a convolution, a matrix product or a recurrent one.
/// It is 0 for other operators, and unknown if a size is.
Dim multiply_adds(const Node& node);

}  // namespace oned
