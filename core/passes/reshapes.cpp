// Reshapes merge, vanish, or stand in for operators that only reshape.

#include <algorithm>

#include "core/ir/inference.h"
#include "core/ops/movement.h"
#include "core/ops/reshaping.h"
#include "core/passes/families.h"
#include "core/rewrite/rewriter.h"

namespace oned {
namespace {

/// Bounds the recursion through elementwise operators.
constexpr int kMaxElementwiseDepth = 16;

/// The sizes that a RESHAPE asks for, -1 included, if they are known while compiling.
std::optional<Dims> requested_sizes(Op<Reshape> reshape) {
  const Value* sizes = reshape.input(1);
  if (sizes && !sizes->shape().has_rank()) return std::nullopt;
  if (sizes && sizes->shape().rank() == 1) {
    return sizes->is_constant() ? std::optional(to_dims(sizes->view())) : std::nullopt;
  }
  // Old converters wrote a scalar's shape as [0].
  if (reshape.output()->shape().same_as({})) return Dims();
  return Dims(reshape->new_shape.begin(), reshape->new_shape.end());
}

/// reshape(reshape(x)) => reshape(x)
Outcome merge_reshapes(Rewriter& rw, Op<Reshape> outer) {
  const Node* inner = pure_producer(outer.input());
  if (!inner || inner->op.def().kind != OpKind::kReshapes) return kNoMatch;
  const std::optional<Dims> sizes = requested_sizes(outer);
  if (sizes) return rw.replace_with_reshape(inner->input(0), *sizes);
  return rw.replace(*outer, {inner->input(0), outer.input(1)});
}

/// reshape(x, shape of x) => x
Outcome drop_identity_reshape(Rewriter& rw, Op<Reshape> reshape) {
  const Shape& shape = reshape.input()->shape();
  const std::optional<Dims> sizes = requested_sizes(reshape);
  const auto keeps = [](const Dim& dim, int64_t size) { return size == -1 || dim.is(size); };
  if (!sizes || !shape.has_rank() || !std::ranges::equal(shape, *sizes, keeps)) return kNoMatch;
  return rw.bypass(reshape.input());
}

/// Whether `value` is a tree of elementwise operators, each with one use and without broadcasting,
/// whose leaves are all reshapes from `shape`.
bool is_reshaped_from(const Value* value, const Shape& shape, int depth) {
  const Node* node = value ? pure_producer(value) : nullptr;
  if (!node || !value->has_one_use() || value->type.quantization.is_per_channel()) return false;
  if (node->as<Reshape>()) {
    return node->input(0)->shape().same_as(shape) && same_scale(node->input(0)->type, value->type);
  }
  if (node->op.def().kind != OpKind::kElementwise || depth == 0) return false;
  return std::ranges::all_of(node->inputs(), [&](const Value* input) {
    return is_reshaped_from(input, shape, depth - 1) && input->shape().same_as(value->shape());
  });
}

/// The operands of a node of such a tree, computed without the reshapes.
std::vector<Value*> unreshaped_operands(Rewriter& rw, const Node& node) {
  std::vector<Value*> operands;
  for (const Value* input : node.inputs()) {
    const Node& source = *input->producer();
    operands.push_back(source.as<Reshape>()
                           ? source.input(0)
                           : rw.add(source.op, unreshaped_operands(rw, source), {input->type}));
  }
  return operands;
}

/// reshape(f(reshape(x), reshape(y)), shape of x and y) => f(x, y), for elementwise f.
Outcome drop_reshapes_around_elementwise(Rewriter& rw, Op<Reshape> reshape) {
  const Value *result = reshape.input(), *output = reshape.output();
  const Node* top = pure_producer(result);
  if (!top || top->as<Reshape>() || !requested_sizes(reshape)) return kNoMatch;
  if (!is_reshaped_from(result, output->shape(), kMaxElementwiseDepth)) return kNoMatch;
  if (!same_scale(result->type, output->type)) return declined("the reshape changes the scale");
  return rw.replace(top->op, unreshaped_operands(rw, *top));
}

/// For a root that keeps the order of its input's elements.
Outcome substitute_reshape(Rewriter& rw, const Node& root) {
  const Shape shape = infer_outputs(root).outputs[0].shape;
  Dims sizes;
  for (const Dim& dim : shape) sizes.push_back(dim.value_or(-1));
  const auto unknown = std::ranges::count(sizes, -1);
  if (!shape.has_rank() || unknown > 1 || (unknown == 1 && sizes.product() == 0)) {
    return declined("a reshape cannot work out the unknown sizes");
  }
  return rw.replace_with_reshape(root.input(0), sizes);
}

Outcome squeeze_to_reshape(Rewriter& rw, Op<Squeeze> squeeze) {
  return substitute_reshape(rw, squeeze.node());
}

/// transpose(x) => reshape(x), where only axes of size 1 change their places.
Outcome transpose_to_reshape(Rewriter& rw, Op<Transpose> transpose) {
  const Shape& shape = transpose.input()->shape();
  if (!transpose.input(1)->is_constant() || !shape.has_rank()) return kNoMatch;
  Dims long_axes;
  for (const int64_t axis : to_permutation(transpose.input(1)->view(), shape.rank())) {
    if (!shape[axis].is(1)) long_axes.push_back(axis);
  }
  return std::ranges::is_sorted(long_axes) ? substitute_reshape(rw, transpose.node()) : kNoMatch;
}

constexpr Pass kPasses[] = {
    pass<drop_identity_reshape, drop_reshapes_around_elementwise>("remove_unnecessary_reshape"),
    pass<merge_reshapes>("remove_redundant_reshape"),
    pass<squeeze_to_reshape>("substitute_squeeze_to_reshape"),
    pass<transpose_to_reshape>("substitute_transpose_to_reshape"),
};

}  // namespace

std::span<const Pass> reshape_passes() { return kPasses; }

}  // namespace oned
