// Puts the binary codes that `import bcq` left as further outputs in the place of their weights.

#include <unordered_map>

#include "core/ir/builder.h"
#include "core/ir/model.h"
#include "core/ops/arithmetic.h"
#include "core/ops/batch_matmul.h"
#include "core/ops/bcq.h"
#include "core/ops/fully_connected.h"
#include "core/ops/indexing.h"
#include "core/ops/movement.h"
#include "core/ops/reshaping.h"
#include "core/ops/shape_queries.h"
#include "core/ops/slicing.h"
#include "core/passes/families.h"

namespace oned {
namespace {

/// ONE's converter may have put a constant output behind a RESHAPE.
std::optional<Tensor> constant_behind(const Value* output) {
  const Op<Reshape> reshape = producer<Reshape>(output);
  const Value* source = reshape ? reshape.input() : output;
  if (!source->is_constant() || !output->shape().is_static()) return std::nullopt;
  return Tensor{output->type, *source->data};
}

/// Whether `value` is the float matrix `weights`, or its transpose if `is_turned`.
bool holds(const Value* value, const Tensor& weights, bool is_turned) {
  const Dims sizes = weights.type.shape.dims();
  if (!is_float_constant(value) ||
      value->shape().dims() != (is_turned ? Dims{sizes[1], sizes[0]} : sizes))
    return false;
  const std::span<const float> ours = value->view().as<float>(), theirs = weights.data.as<float>();
  for (int64_t i = 0; i < std::ssize(theirs); ++i) {
    if (ours[is_turned ? i % sizes[1] * sizes[0] + i / sizes[1] : i] != theirs[i]) return false;
  }
  return true;
}

/// Builds what takes one node's place.
class Fuser {
 public:
  Fuser(Graph& graph, Node& node, const BcqBundle& bundle)
      : builder_(graph, &node), node_(node), bundle_(bundle) {}

  /// Null unless the node reads the bundle's weights in a way that the codes can serve.
  Value* build() {
    Value *a = node_.input(0), *b = node_.input(1);
    if (node_.outputs().size() != 1 || !a || !b || !a->shape().has_rank() || !b->shape().has_rank())
      return nullptr;
    if (const auto* gather = node_.as<Gather>(); gather && gather->batch_dims == 0) {
      if (is_matrix(a)) return gathered(normalize_axis(gather->axis, 2), false);
      if (is_matrix(a, true)) return gathered(normalize_axis(gather->axis, 2), true);
    }
    if (a->dtype() != DType::kFloat32 || b->dtype() != DType::kFloat32) return nullptr;
    if (const auto* layer = node_.as<FullyConnected>();
        layer && layer->weights_format == FullyConnected::kRowMajor) {
      if (is_matrix(b)) return fully_connected(*layer);
      if (is_matrix(a) && b->shape()[1].is(bundle_.columns)) {
        // The bias goes along the other axis.
        Value* bias = node_.input(2);
        Value* y = product(turned(b), nullptr, bias ? Activation::kNone : layer->activation);
        return bias ? builder_.add(Add{{{layer->activation}}}, {y, bias}) : y;
      }
    }
    const auto* matmul = node_.as<BatchMatMul>();
    if (matmul && is_matrix(a, matmul->adjoint_lhs) && b->shape().rank() == 2)
      return product(matmul->adjoint_rhs ? turned(b) : b, nullptr, Activation::kNone);
    return nullptr;
  }

 private:
  /// Whether `value` is the matrix that the codes describe, or its transpose.
  bool is_matrix(const Value* value, bool is_turned = false) const {
    return holds(value, bundle_.weights, is_turned == bundle_.is_as_stored);
  }

  Value* integers(const Dims& values) { return builder_.constant(Tensor::of_dims(values)); }
  Value* turned(Value* matrix) { return builder_.add(Transpose{}, {matrix, integers({1, 0})}); }

  Value* product(Value* columns, Value* bias, Activation activation) {
    return builder_.add(
        BcqFullyConnected{bundle_.columns, activation},
        {columns, builder_.constant(bundle_.scales), builder_.constant(bundle_.codes), bias,
         builder_.constant(bundle_.clusters)});
  }

  Value* fully_connected(const FullyConnected& layer) {
    Value* x = node_.input(0);
    const int rank = x->shape().rank();
    const bool is_flat = rank == 2 && x->shape()[1].is(bundle_.columns);
    Value* rows = is_flat ? x : builder_.add(Reshape{}, {x, integers({-1, bundle_.columns})});
    Value* y = turned(product(turned(rows), node_.input(2), layer.activation));
    if (!layer.keep_num_dims || rank == 2) return y;
    const Shape& shape = node_.output()->shape();
    if (shape.is_static()) return builder_.add(Reshape{}, {y, integers(shape.dims())});
    Value* leading =
        builder_.add(Slice{}, {builder_.add(ShapeOf{}, {x}), integers({0}), integers({rank - 1})});
    return builder_.add(
        Reshape{},
        {y, builder_.add(Concatenation{}, {leading, integers({bundle_.matrix().rows()})})});
  }

  Value* gathered(int axis, bool is_turned) {
    Value* y = builder_.add(BcqGather{bundle_.columns, is_turned ? 1 - axis : axis},
                            {builder_.constant(bundle_.scales), builder_.constant(bundle_.codes),
                             node_.input(1), builder_.constant(bundle_.clusters)});
    const int rank = y->shape().rank();
    if (!is_turned || rank == 1) return y;
    // The axis that is not indexed goes to the other end.
    Dims order;
    for (int i = 0; i < rank; ++i) order.push_back((i + (axis == 0 ? 1 : rank - 1)) % rank);
    return builder_.add(Transpose{}, {y, integers(order)});
  }

  Builder builder_;
  Node& node_;
  const BcqBundle& bundle_;
};

/// Returns whether one of the bundles serves.
bool fuse(Graph& graph, Node& node, std::span<const BcqBundle> bundles) {
  for (const BcqBundle& bundle : bundles) {
    const Value* made = Fuser(graph, node, bundle).build();
    if (made == nullptr) continue;
    Value* output = node.output();
    made->producer()->encoding.origins = node.encoding.origins;
    graph.erase(&node);
    graph.set_result(made->producer(), 0, output);
    return true;
  }
  return false;
}

/// With only the outputs from 1 to `count`.
Graph with_real_outputs(const Graph& graph, int64_t count) {
  Graph copy;
  copy.name = graph.name;
  std::unordered_map<const Value*, Value*> twins = {{nullptr, nullptr}};
  for (const Value& value : graph.values()) twins[&value] = copy.add_value(value);
  const auto in_copy = [&](std::span<Value* const> originals) {
    std::vector<Value*> found(originals.size());
    std::ranges::transform(originals, found.begin(),
                           [&](const Value* value) { return twins.at(value); });
    return found;
  };
  for (Value* input : in_copy(graph.inputs())) copy.add_input(input);
  for (const Node& node : graph.nodes())
    copy.add_node(node.op, in_copy(node.inputs()), in_copy(node.outputs()))->encoding =
        node.encoding;
  for (Value* output : in_copy(graph.outputs().subspan(1, count))) copy.add_output(output);
  return copy;
}

int64_t fuse_bcq(Model& model) {
  const std::span<Value* const> outputs = model.main().outputs();
  const std::optional<Tensor> first = outputs.empty() ? std::nullopt : constant_behind(outputs[0]);
  if (!first || first->type.dtype != DType::kInt32 || first->type.elements() < 5) return 0;
  const std::span<const int32_t> header = first->data.as<int32_t>();
  if (header.front() != -BcqBundle::kMark || header.back() != BcqBundle::kMark) return 0;
  require(header[1] == BcqBundle::kVersion, "BCQ metadata of version ", header[1],
          " is not supported");
  const int64_t real = header[2], each = header[3], extra = std::ssize(outputs) - 1 - real;
  require(real >= 0 && extra >= 0 && each >= BcqBundle::kItems && extra % each == 0,
          "the BCQ metadata does not fit the model's ", outputs.size(), " outputs");

  std::vector<BcqBundle> bundles;
  for (int64_t start = 1 + real; start < std::ssize(outputs); start += each) {
    std::vector<Tensor> items;
    for (const Value* output : outputs.subspan(start, BcqBundle::kItems)) {
      require(constant_behind(output).has_value(), "the BCQ output '", output->name,
              "' is not constant");
      items.push_back(*constant_behind(output));
    }
    with_context("BCQ weights '" + outputs[start + BcqBundle::kWeights]->name + "'",
                 [&] { bundles.emplace_back(items); });
  }
  model.main() = with_real_outputs(model.main(), real);
  for (Signature& signature : model.signatures) {
    if (signature.graph != 0) continue;
    for (Signature::Port& port : signature.outputs) --port.index;
    std::erase_if(signature.outputs, [&](const Signature::Port& port) {
      return port.index < 0 || port.index >= real;
    });
  }
  int64_t fused = 0;
  for (Graph& graph : model.graphs) {
    for (Node* node : graph.node_list()) fused += fuse(graph, *node, bundles);
    graph.remove_dead();
  }
  // Dropping the outputs is a change, too.
  return std::max<int64_t>(fused, 1);
}

constexpr Pass kPass = model_pass("fuse_bcq", fuse_bcq);

}  // namespace

std::span<const Pass> bcq_passes() { return {&kPass, 1}; }

}  // namespace oned
