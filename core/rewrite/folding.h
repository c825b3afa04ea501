#pragma once

#include "core/ir/graph.h"

namespace oned {

/// Folds all that can be folded, whatever that does to the size, and removes dead code.
void fold_all(Graph& graph);

}  // namespace oned
