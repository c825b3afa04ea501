#pragma once

#include "core/ir/graph.h"

namespace oned {

/// Erases a foldable node. Its outputs become constants, and keep their names and uses.
void fold_in_place(Graph& graph, Node* node);

/// Folds all that can be folded, whatever that does to the size, and removes dead code.
void fold_all(Graph& graph);

}  // namespace oned
