#include "core/runtime/plan.h"

#include <algorithm>

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"
#include "core/ir/verifier.h"

namespace oned {

Plan::Plan(const Graph& source, std::span<const TensorView> inputs, const Backends& backends,
           Fusion fusion, const Preparation& preparation)
    : graph_(source.clone()) {
  auto original = source.values().begin();
  for (const Value& value : graph_.values()) originals_[&value] = &*original++;
  specialize(inputs);
  tasks_ = schedule(graph_, backends, fusion, preparation);
  memory_ = plan_memory(graph_, tasks_);
}

void Plan::specialize(std::span<const TensorView> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    Value& input = *graph_.inputs()[i];
    input.type.shape = inputs[i].type().shape;
    input.data.reset();
    verify(input.type);
  }
  for (Value* value : graph_.value_list()) {
    const bool is_unwritten = !value->producer() && std::ranges::count(graph_.inputs(), value) == 0;
    if (!value->data && is_unwritten && !value->uses().empty() && value->shape().is_static()) {
      value->data = Buffer(value->type.bytes()).freeze();
    }
  }
  for (Node* node : graph_.node_list()) {
    infer_shapes(*node, Hints::kDiscard);
    const std::string unsupported = infer_outputs(*node).unsupported;
    require(unsupported.empty(), *node, ": ", unsupported);
    for (const Value* output : node->outputs()) {
      require(output->shape().is_static(), *node, ": shapes that depend on data are not supported");
    }
    if (!is_foldable(*node)) continue;
    const std::vector<Tensor> results = fold(*node);
    for (size_t i = 0; i < results.size(); ++i) node->output(i)->data = results[i].data;
    graph_.erase(node);
  }
}

bool Plan::fits(std::span<const TensorView> inputs) const {
  return std::ranges::equal(inputs, graph_.inputs(), [](const TensorView& in, const Value* port) {
    return in.dtype() == port->dtype() && in.type().shape.same_as(port->shape());
  });
}

}  // namespace oned
