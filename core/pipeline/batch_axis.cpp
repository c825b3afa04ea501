#include "core/pipeline/batch_axis.h"

#include "core/evaluate/comparison.h"
#include "core/ops/call_graph.h"
#include "core/ops/copying.h"

namespace oned {
namespace {

/// Another batch size may choose kernels that sum in another order.
constexpr double kTolerance = 1e-3;

/// Other data of the same values, which the model is likely to accept too. Floats also shrink, so
/// that a range which is taken over the whole batch shows.
Tensor varied(const Tensor& tensor) {
  Buffer elements(tensor.type.bytes());
  const ElementCopier copy(tensor.view(), {tensor.type, elements.as<std::byte>()});
  for (int64_t i = 0, count = tensor.type.elements(); i < count; ++i) copy(count - 1 - i, i);
  if (tensor.type.dtype == DType::kFloat32) {
    for (float& element : elements.as<float>()) element *= 0.6F;
  }
  return Tensor::copy_of({tensor.type, elements.as<const std::byte>()});
}

std::vector<Tensor> joined(const std::vector<Tensor>& first, const std::vector<Tensor>& second) {
  std::vector<Tensor> both;
  for (size_t i = 0; i < first.size(); ++i) {
    TensorType type = first[i].type;
    require(type.shape.rank() > 0 && type.shape.same_as(second[i].type.shape),
            "the shape of output ", i, " depends on the data");
    type.shape[0] = type.shape[0] * 2;
    Buffer elements(type.bytes());
    std::ranges::copy(second[i].data.span(),
                      std::ranges::copy(first[i].data.span(), elements.data()).out);
    both.push_back(Tensor::copy_of({type, elements.as<const std::byte>()}));
  }
  return both;
}

std::vector<Tensor> run(Session& session, const std::vector<Tensor>& inputs) {
  std::vector<Tensor> outputs;
  for (const TensorView& output : session.run(views_of(inputs))) {
    outputs.push_back(Tensor::copy_of(output));
  }
  return outputs;
}

}  // namespace

void require_batch_axis(const Model& model, const EntryPoint& entry, bool must_grow) {
  require(!entry.graph->inputs().empty(), "the model has no input");
  for (const std::span<Value* const> ports : {entry.graph->inputs(), entry.graph->outputs()}) {
    for (const Value* port : ports) {
      const Shape& shape = port->shape();
      require(shape.rank() > 0 && (!shape[0].is_known() || (!must_grow && shape[0].is(1))),
              describe(*port), " has no first axis of unknown size");
    }
  }
  for (const Graph* graph : reachable_graphs(model, entry.index)) {
    for (const Node& node : graph->nodes()) {
      require(!must_grow || !node.has_effects() || !called_graphs(node).empty(), node,
              " keeps state, which the requests of a batch would share");
    }
  }
}

void require_independent_rows(Session& session, const std::vector<Tensor>& inputs) {
  std::vector<Tensor> others;
  others.reserve(inputs.size());
  for (const Tensor& input : inputs) others.push_back(varied(input));
  const std::vector<Tensor> apart = joined(run(session, inputs), run(session, others));
  require(Difference::worst(apart, run(session, joined(inputs, others))) <= kTolerance,
          "the model's first axis is no batch axis: two samples give other results together "
          "than apart");
}

}  // namespace oned
