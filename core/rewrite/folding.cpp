#include "core/rewrite/folding.h"

#include "core/ir/evaluation.h"
#include "core/ir/verifier.h"

namespace oned {

void fold_all(Graph& graph) {
  for (Node* node : graph.node_list()) {
    infer_shapes(*node, Hints::kKeep);
    if (is_foldable(*node)) fold_in_place(graph, node);
  }
  graph.remove_dead();
}

}  // namespace oned
