#include "core/rewrite/folding.h"

#include "core/ir/evaluation.h"
#include "core/ir/verifier.h"

namespace oned {

void fold_in_place(Graph& graph, Node* node) {
  if (node->op.def().kind == OpKind::kReshapes) {
    node->output()->data = node->input(0)->data;
  } else {
    const std::vector<Tensor> results = fold(*node);
    for (size_t i = 0; i < results.size(); ++i) node->output(i)->data = results[i].data;
  }
  graph.erase(node);
}

void fold_all(Graph& graph) {
  for (Node* node : graph.node_list()) {
    infer_shapes(*node, Hints::kKeep);
    if (is_foldable(*node)) fold_in_place(graph, node);
  }
  graph.remove_dead();
}

}  // namespace oned
