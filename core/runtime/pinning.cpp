#include "core/runtime/pinning.h"

#include "core/ir/evaluation.h"
#include "core/ops/call_graph.h"
#include "core/runtime/routine.h"

namespace oned {

/// Arithmetic on shapes is folded only in a copy, so that the model can be resized again.
void propagate_shapes(Graph& graph) {
  Graph folded = graph.clone();
  const std::vector<Value*> values = graph.value_list(), twins = folded.value_list();
  for (Node* node : folded.node_list()) {
    reinfer_shapes(*node);
    if (is_foldable(*node) && is_small(*node)) fold_in_place(folded, node);
  }
  for (size_t i = 0; i < values.size(); ++i) values[i]->type.shape = twins[i]->shape();
}

std::optional<Graph> with_batch_of_one(const Graph& graph) {
  const auto is_open = [](const Value* input) {
    return input->shape().rank() > 0 && !input->shape()[0].is_known();
  };
  if (std::ranges::none_of(graph.inputs(), is_open)) return std::nullopt;
  Graph pinned = graph.clone();
  for (Value* input : pinned.inputs()) {
    if (is_open(input)) input->type.shape[0] = 1;
  }
  try {
    propagate_shapes(pinned);
  } catch (const Error&) {
    return std::nullopt;
  }
  return pinned;
}

}  // namespace oned
