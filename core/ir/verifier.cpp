#include "core/ir/verifier.h"

#include <limits>
#include <unordered_set>
#include <utility>

#include "core/base/limits.h"
#include "core/ir/inference.h"
#include "core/ir/sparsity.h"

namespace oned {
namespace {

// Far past any memory, yet low enough that no product of sizes and strides overflows.
constexpr int64_t kMaxElements = int64_t{1} << 48;

void verify_shape(const Shape& shape) {
  if (shape.has_rank()) limits::rank.check("a tensor has", shape.rank());
  int64_t elements = 1;
  for (const Dim& dim : shape) {
    const int64_t size = std::max<int64_t>(dim.value_or(1), 1);
    require(size <= std::numeric_limits<int32_t>::max() && size <= kMaxElements / elements,
            "shape ", shape, " is too large");
    elements *= size;
  }
}

void verify_value(const Value& value) {
  verify(value.type);
  if (!value.data) return;
  require(value.producer() == nullptr, "it is a constant, yet an operator writes it");
  require(value.shape().is_static(), "it is a constant of unknown shape ", value.shape());
  if (value.sparsity) return verify_sparse(value);
  if (!has_fixed_size(value.dtype())) return;
  require(std::cmp_equal(value.data->size(), value.type.bytes()), "it has ", value.data->size(),
          " bytes, but ", value.dtype(), value.shape(), " takes ", value.type.bytes());
}

void verify_values_and_order(const Graph& graph) {
  std::unordered_set<const Value*> ready = {nullptr};
  for (const Value& value : graph.values()) {
    with_context("tensor '" + value.name + "'", [&] { verify_value(value); });
    // An empty constant has no bytes, so files cannot tell it from a tensor that nothing writes.
    const bool is_empty = value.producer() == nullptr && value.shape().elements().is(0);
    if (value.data || value.is_variable || is_empty) ready.insert(&value);
  }
  std::unordered_set<const Value*> inputs;
  for (const Value* input : graph.inputs()) {
    require(input->producer() == nullptr, "input '", input->name, "' is written by an operator");
    require(inputs.insert(input).second, "input '", input->name, "' is listed twice");
    ready.insert(input);
  }
  for (const Node& node : graph.nodes()) {
    for (const Value* input : node.inputs()) {
      if (!ready.contains(input)) fail(node, " reads '", input->name, "' before it is written");
    }
    ready.insert(node.outputs().begin(), node.outputs().end());
  }
  for (const Value* output : graph.outputs()) {
    require(ready.contains(output), "output '", output->name, "' is never written");
  }
}

void verify_ports(const std::vector<Signature::Port>& ports, int64_t count) {
  for (const Signature::Port& port : ports) {
    require(0 <= port.index && port.index < count, "signature port '", port.name,
            "' does not exist");
  }
}

}  // namespace

void require_dtype(const Node& node, const Value& output, const TensorType& inferred) {
  require(output.dtype() == inferred.dtype, node, " gives ", inferred.dtype, ", but '", output.name,
          "' is ", output.dtype());
}

void verify(const TensorType& type) {
  verify_shape(type.shape);
  if (type.shape.is_static() && has_fixed_size(type.dtype) &&
      !limits::tensor_bytes.allows(type.bytes()))
    limits::tensor_bytes.refuse(concat(type.dtype, type.shape, " takes"), type.bytes());
  const Quantization& q = type.quantization;
  require(q.scale.size() == q.zero_point.size(), "it has ", q.scale.size(), " scales, but ",
          q.zero_point.size(), " zero points");
  if (!q.is_per_channel() || !type.shape.has_rank()) return;
  require(0 <= q.axis && q.axis < type.shape.rank() && type.shape[q.axis].is(std::ssize(q.scale)),
          "its ", q.scale.size(), " scales do not fit axis ", q.axis, " of ", type.shape);
}

void verify(const Graph& graph) {
  verify_values_and_order(graph);
  for (const Node& node : graph.nodes()) {
    const Inferred inferred = infer_outputs(node);
    for (size_t i = 0; i < inferred.outputs.size(); ++i) {
      const Value& output = *node.output(i);
      require_dtype(node, output, inferred.outputs[i]);
      require(!output.shape().conflicts_with(inferred.outputs[i].shape), node, " gives shape ",
              inferred.outputs[i].shape, ", but '", output.name, "' has ", output.shape());
    }
  }
}

void verify(const Model& model) {
  require(!model.graphs.empty(), "the model has no graph");
  for (const Graph& graph : model.graphs) verify(graph);
  for (const Signature& signature : model.signatures) {
    require(0 <= signature.graph && signature.graph < std::ssize(model.graphs), "signature '",
            signature.key, "' names a subgraph that does not exist");
    const Graph& graph = model.graphs[signature.graph];
    verify_ports(signature.inputs, std::ssize(graph.inputs()));
    verify_ports(signature.outputs, std::ssize(graph.outputs()));
  }
}

void infer_shapes(Node& node, Hints hints) {
  const Inferred inferred = infer_outputs(node);
  for (size_t i = 0; i < inferred.outputs.size(); ++i) {
    Value& output = *node.output(i);
    require_dtype(node, output, inferred.outputs[i]);
    const Shape& shape = inferred.outputs[i].shape;
    const bool keep = hints == Hints::kKeep && !shape.conflicts_with(output.shape());
    output.type.shape = keep ? unify(shape, output.shape()) : shape;
    with_context(node, [&] { verify(output.type); });
  }
}

void infer_shapes(Graph& graph, Hints hints) {
  verify_values_and_order(graph);
  for (Node* node : graph.node_list()) infer_shapes(*node, hints);
}

}  // namespace oned
