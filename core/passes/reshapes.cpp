// Reshapes merge, vanish, move on, or stand in for operators that only reshape.

#include <algorithm>

#include "core/ir/inference.h"
#include "core/ops/activation.h"
#include "core/ops/copying.h"
#include "core/ops/movement.h"
#include "core/ops/reduction.h"
#include "core/ops/reshaping.h"
#include "core/ops/unary.h"
#include "core/passes/families.h"
#include "core/passes/patterns.h"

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

template <class Reshaping>
Outcome to_reshape(Rewriter& rw, Op<Reshaping> op) {
  return substitute_reshape(rw, op.node());
}

Outcome pack_to_reshape(Rewriter& rw, Op<Pack> pack) {
  if (pack.node().inputs().size() != 1) return kNoMatch;
  if (!same_scale(pack.input()->type, pack.output()->type)) return declined("the scale changes");
  return substitute_reshape(rw, pack.node());
}

Outcome strided_slice_to_reshape(Rewriter& rw, Op<StridedSlice> slice) {
  if (!slice.input()->shape().is_static()) return kNoMatch;
  const Dims dims = slice.input()->shape().dims();
  const std::optional<SliceRegion> region = slice_region(slice.node(), dims);
  if (!region || region->sizes != dims) return kNoMatch;
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] > 1 && region->steps[axis] < 0) return declined("it reverses an axis");
  }
  return substitute_reshape(rw, slice.node());
}

/// The RESHAPE that writes `value`, if it may move on. One that follows another stays, or all of a
/// chain would travel to its end.
Op<Reshape> movable_reshape(const Value* value) {
  const Op<Reshape> reshape = producer<Reshape>(value);
  const bool fits = reshape && requested_sizes(reshape) && !producer<Reshape>(reshape.input()) &&
                    reshape.input()->type.quantization == value->type.quantization;
  return fits ? reshape : Op<Reshape>();
}

/// f(reshape(x)) => reshape(f(x)), where f may have a constant of one element.
template <class Function>
Outcome forward_past_elementwise(Rewriter& rw, Op<Function> function) {
  std::vector<Value*> inputs = inputs_of(function.node());
  const int side = inputs.size() == 2 && inputs[0]->is_constant() ? 1 : 0;
  const Op<Reshape> reshape = movable_reshape(inputs[side]);
  if (!reshape || function.output()->type.quantization.is_per_channel()) return kNoMatch;
  if (inputs.size() == 2) {
    Value*& other = inputs[1 - side];
    if (!other->is_constant() || other->type.elements() != 1) return kNoMatch;
    if (!keeps_shape(inputs[side], other)) return declined("the constant adds axes");
    other = rw.reshape(other, {});
  }
  inputs[side] = reshape.input();
  return rw.replace_with_reshape(rw.add(*function, inputs, {like(function.output())}),
                                 *requested_sizes(reshape));
}

/// mean(reshape(x)) => reshape(mean(x)), over one axis that the reshape leaves alone.
Outcome forward_past_mean(Rewriter& rw, Op<Mean> mean) {
  const Op<Reshape> reshape = movable_reshape(mean.input());
  const std::optional<Dims> axes = reshape ? reduction_axes(mean.node()) : std::nullopt;
  if (!axes || axes->size() != 1 || !mean->keep_dims) return kNoMatch;
  if (!reshape.input()->shape().is_static() || !mean.input()->shape().is_static()) {
    return declined("a size is unknown");
  }
  const Dims before = reshape.input()->shape().dims();
  Dims after = mean.input()->shape().dims();
  const int axis = static_cast<int>((*axes)[0]);
  for (int old = 0; old < before.size(); ++old) {
    if (before[old] != after[axis] || before.first(old).product() != after.first(axis).product()) {
      continue;
    }
    after[axis] = 1;
    return rw.replace_with_reshape(
        rw.add(*mean, {reshape.input(), rw.integers({old})}, {like(mean.output())}), after);
  }
  return declined("the reshape does not leave that axis alone");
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
    pass<to_reshape<Squeeze>>("substitute_squeeze_to_reshape"),
    pass<to_reshape<ExpandDims>>("substitute_expand_dims_to_reshape"),
    pass<pack_to_reshape>("substitute_pack_to_reshape"),
    pass<strided_slice_to_reshape>("substitute_strided_slice_to_reshape"),
    pass<forward_past_elementwise<Neg>, forward_past_elementwise<Abs>,
         forward_past_elementwise<Logistic>, forward_past_elementwise<Mul>,
         forward_past_elementwise<Div>, forward_past_mean>("forward_reshape_to_unaryop")
        .in(Phase::kLast),
    pass<transpose_to_reshape>("substitute_transpose_to_reshape"),
};

}  // namespace

std::span<const Pass> reshape_passes() { return kPasses; }

}  // namespace oned
