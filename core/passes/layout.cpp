#include "core/passes/layout.h"

#include "core/ops/indexing.h"
#include "core/ops/movement.h"
#include "core/ops/reduction.h"
#include "core/ops/reshaping.h"
#include "core/ops/slicing.h"
#include "core/passes/registry.h"
#include "core/rewrite/driver.h"
#include "core/rewrite/rewriter.h"

namespace oned {
namespace {

/// Also where each channels-first axis lies with the channels last.
const Dims kToChannelsFirst = {0, 3, 1, 2};
const Dims kToChannelsLast = {0, 2, 3, 1};

/// What `value` is the channels-first form of, or null.
Value* channels_last_source(const Value* value) {
  const Op<Transpose> transpose = producer<Transpose>(value);
  const bool fits = transpose && transpose.input(1)->is_constant() &&
                    to_dims(transpose.input(1)->view()) == kToChannelsFirst;
  return fits ? transpose.input() : nullptr;
}

/// Whether the operand has a channels-last form that costs next to nothing.
bool is_easily_turned(const Value* value) {
  const Shape& shape = value->shape();
  if (!shape.has_rank() || shape.rank() > 4 || value->type.quantization.is_per_channel())
    return false;
  return value->is_constant() || channels_last_source(value) ||
         shape.from(std::max(shape.rank() - 2, 0)).elements().is(1);
}

Value* turned(Rewriter& rw, Value* value) {
  if (Value* source = channels_last_source(value)) return source;
  if (value->shape().rank() == 0) return value;
  while (value->shape().rank() < 4)
    value = rw.add(ExpandDims{}, {value, rw.constant(Tensor::of<int32_t>({}, {0}))});
  return rw.add(Transpose{}, {value, rw.constant(Tensor::of_dims(kToChannelsLast))});
}

/// Puts `op` on channels-last inputs in the root's place, with the transpose after it.
Outcome sink(Rewriter& rw, const Node& root, const Operator& op,
             const std::vector<Value*>& inputs) {
  TensorType type = root.output()->type;
  type.shape = Shape::unranked();
  return rw.replace(Transpose{},
                    {rw.add(op, inputs, {type}), rw.constant(Tensor::of_dims(kToChannelsFirst))});
}

Outcome through_elementwise_and_joins(Rewriter& rw, Node& node) {
  const auto* join = node.as<Concatenation>();
  if (!join && node.op.def().kind != OpKind::kElementwise) return kNoMatch;
  if (std::ranges::none_of(node.inputs(), channels_last_source) ||
      !std::ranges::all_of(node.inputs(), is_easily_turned)) {
    return kNoMatch;
  }
  std::vector<Value*> inputs;
  for (Value* input : node.inputs()) inputs.push_back(turned(rw, input));
  if (!join) return sink(rw, node, node.op, inputs);
  return sink(rw, node,
              Concatenation{static_cast<int32_t>(kToChannelsFirst[normalize_axis(join->axis, 4)]),
                            join->activation},
              inputs);
}

/// Whether the node has a channels-first input 0, and constants besides.
bool is_steered_by_constants(const Node& node) {
  return channels_last_source(node.input(0)) &&
         std::ranges::all_of(node.inputs().subspan(1), &Value::is_constant);
}

/// A constant with a row for each axis, in the channels-last order.
Value* reordered(Rewriter& rw, Value* rows) {
  return rw.add(Gather{}, {rows, rw.constant(Tensor::of_dims(kToChannelsLast))});
}

template <class Padding>
Outcome through_pad(Rewriter& rw, Op<Padding> pad) {
  if (!is_steered_by_constants(pad.node())) return kNoMatch;
  std::vector<Value*> inputs = {channels_last_source(pad.input()), reordered(rw, pad.input(1))};
  if (pad.input(2) != nullptr) inputs.push_back(pad.input(2));
  return sink(rw, pad.node(), *pad, inputs);
}

Outcome through_slice(Rewriter& rw, Op<StridedSlice> slice) {
  const bool keeps_axes =
      (slice->ellipsis_mask | slice->new_axis_mask | slice->shrink_axis_mask) == 0;
  if (!is_steered_by_constants(slice.node()) || !keeps_axes ||
      !slice.input(1)->shape().elements().is(4))
    return kNoMatch;
  StridedSlice moved{.offset = slice->offset};
  for (int axis = 0; axis < 4; ++axis) {
    moved.begin_mask |= (slice->begin_mask >> axis & 1) << kToChannelsFirst[axis];
    moved.end_mask |= (slice->end_mask >> axis & 1) << kToChannelsFirst[axis];
  }
  return sink(rw, slice.node(), moved,
              {channels_last_source(slice.input()), reordered(rw, slice.input(1)),
               reordered(rw, slice.input(2)), reordered(rw, slice.input(3))});
}

template <class Reducing>
Outcome through_reduction(Rewriter& rw, Op<Reducing> reduction) {
  if (!is_steered_by_constants(reduction.node())) return kNoMatch;
  const auto reduced = reduced_axes(reduction.input(1)->view(), 4);
  // Without the channels, or without the other two, the axes that are left are in order anyway.
  if (!reduction->keep_dims && !reduced[1] && !(reduced[2] && reduced[3])) return kNoMatch;
  Dims axes;
  for (int axis = 0; axis < 4; ++axis) {
    if (reduced[axis]) axes.push_back(kToChannelsFirst[axis]);
  }
  const std::vector<Value*> inputs = {channels_last_source(reduction.input()),
                                      rw.constant(Tensor::of_dims(axes))};
  return reduction->keep_dims ? sink(rw, reduction.node(), *reduction, inputs)
                              : rw.replace(*reduction, inputs);
}

constexpr Pass kSinking =
    pass<through_elementwise_and_joins, through_pad<Pad>, through_pad<PadV2>,
         through_pad<MirrorPad>, through_slice, through_reduction<Mean>, through_reduction<Sum>,
         through_reduction<ReduceMax>>("settle_layout");

}  // namespace

void settle_layout(Model& model) {
  std::vector<std::string_view> names = {"remove_redundant_transpose",
                                         "remove_unnecessary_transpose"};
  std::vector<Pass> passes = select_passes(names);
  passes.push_back(kSinking);
  apply_passes(model, passes);
  // Only now, since a reshape would stop the transposes that come after it.
  names = {"substitute_transpose_to_reshape", "remove_redundant_reshape"};
  apply_passes(model, select_passes(names));
}

}  // namespace oned
