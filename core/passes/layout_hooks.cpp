#include "core/passes/layout_hooks.h"

#include "core/ir/evaluation.h"
#include "core/ops/indexing.h"
#include "core/ops/movement.h"
#include "core/ops/reduction.h"
#include "core/ops/reshaping.h"
#include "core/ops/slicing.h"
#include "core/passes/permutations.h"

namespace oned {
namespace {

/// What an operator does with each input: 'x' is turned, 'r' has a row for each axis, 'a' holds
/// axes, and '-' stays. The last letter repeats.
struct Hook {
  std::string_view op;
  std::string_view roles;
  bool may_drop_axes = false;
};

constexpr Hook kElementwise = {"", "x"};
constexpr Hook kHooks[] = {
    {"ARG_MAX", "xa", true},
    {"ARG_MIN", "xa", true},
    {"MEAN", "xa", true},
    {"REDUCE_ALL", "xa", true},
    {"REDUCE_ANY", "xa", true},
    {"REDUCE_MAX", "xa", true},
    {"REDUCE_MIN", "xa", true},
    {"REDUCE_PROD", "xa", true},
    {"SUM", "xa", true},
    {"BROADCAST_TO", "xr"},
    {"CONCATENATION", "x"},
    {"CUMSUM", "xa"},
    {"DILATE", "xr-"},
    {"GATHER", "x-"},
    {"MIRROR_PAD", "xr"},
    {"PAD", "xr"},
    {"PADV2", "xr-"},
    {"REDUCE_WINDOW", "x-r"},
    {"REVERSE_V2", "xa"},
    {"SHAPE", "x"},
    {"SLICE", "xr"},
    {"SPLIT", "ax"},
    {"SPLIT_V", "x-a"},
    {"STRIDED_SLICE", "xr"},
    {"TILE", "xr"},
};

const Hook* hook_of(const Node& node) {
  const auto* hook = std::ranges::find(kHooks, node.op.name(), &Hook::op);
  if (hook != std::end(kHooks)) return hook;
  // SELECT's condition may go along the first axis.
  return node.op.def().kind == OpKind::kElementwise && node.op.name() != "SELECT" ? &kElementwise
                                                                                  : nullptr;
}

char role_of(const Hook& hook, size_t input) {
  return hook.roles[std::min(input, hook.roles.size() - 1)];
}

bool is_shape(const Node& node) { return node.op.name() == "SHAPE"; }

bool fits(const Value* input, char role, int rank) {
  if (input == nullptr || !input->shape().has_rank() || input->sparsity || input->is_variable)
    return false;
  if (role == 'a') return input->is_constant();
  if (role == 'r') return input->shape().rank() > 0 && input->shape()[0].is(rank);
  return element_size(input->dtype()) > 0 && !input->type.quantization.is_per_channel();
}

Value* add_folded(Builder& builder, const Operator& op, const std::vector<Value*>& inputs) {
  Value* result = builder.add(op, inputs);
  if (is_foldable(*result->producer())) fold_in_place(builder.graph(), result->producer());
  return result;
}

Value* rows_in(Builder& builder, Value* rows, const Dims& order) {
  return add_folded(builder, Gather{}, {rows, builder.constant(Tensor::of_dims(order))});
}

Value* moved_axes(Builder& builder, const Value* axes, const Dims& places) {
  std::vector<int32_t> moved;
  for (const int64_t axis : to_int64(axes->view()))
    moved.push_back(static_cast<int32_t>(places[normalize_axis(axis, places.size())]));
  return builder.constant(Tensor::of(axes->shape().dims(), moved));
}

/// `places` has each axis's place in the turned operand.
Operator with_moved_attributes(const Node& node, const Dims& places) {
  const auto moved = [&](int32_t axis) {
    return static_cast<int32_t>(places[normalize_axis(axis, places.size())]);
  };
  if (const auto* join = node.as<Concatenation>())
    return Concatenation{moved(join->axis), join->activation};
  if (const auto* gather = node.as<Gather>()) return Gather{.axis = moved(gather->axis)};
  const auto* slice = node.as<StridedSlice>();
  if (slice == nullptr) return node.op;
  StridedSlice turned{.offset = slice->offset};
  for (int axis = 0; axis < places.size(); ++axis) {
    turned.begin_mask |= (slice->begin_mask >> axis & 1) << places[axis];
    turned.end_mask |= (slice->end_mask >> axis & 1) << places[axis];
  }
  return turned;
}

}  // namespace

std::optional<int> turnable_rank(const Node& node) {
  const Hook* hook = hook_of(node);
  if (hook == nullptr || node.has_effects()) return std::nullopt;
  const auto* slice = node.as<StridedSlice>();
  if (slice && (slice->ellipsis_mask | slice->new_axis_mask | slice->shrink_axis_mask) != 0)
    return std::nullopt;
  const auto* gather = node.as<Gather>();
  if (gather && (gather->batch_dims != 0 || node.input(1)->shape().rank() != 1))
    return std::nullopt;

  const Value* full = hook->may_drop_axes || is_shape(node) ? node.input(0) : node.output();
  const int rank = full->shape().rank();
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (!fits(node.input(i), role_of(*hook, i), rank)) return std::nullopt;
  }
  const auto is_plain = [&](const Value* output) { return fits(output, 'x', rank); };
  return rank >= 2 && std::ranges::all_of(node.outputs(), is_plain) ? std::optional(rank)
                                                                    : std::nullopt;
}

bool is_turned_input(const Node& node, int index) { return role_of(*hook_of(node), index) == 'x'; }

bool has_turned_outputs(const Node& node) {
  if (is_shape(node)) return false;
  return !hook_of(node)->may_drop_axes ||
         node.output()->shape().rank() == node.input(0)->shape().rank();
}

Dims restoring_order(const Node& node, const Dims& order) {
  if (is_shape(node)) return {};
  const auto dropped = reduced_axes(node.input(1)->view(), order.size());
  Dims left;
  for (const int64_t axis : order) {
    if (!dropped[axis])
      left.push_back(axis - static_cast<int64_t>((dropped << (kMaxRank - axis)).count()));
  }
  return std::ranges::is_sorted(left) ? Dims() : inverse_of(left);
}

std::vector<Value*> add_turned(Builder& builder, const Node& node, std::vector<Value*> inputs,
                               const Dims& order) {
  const Hook& hook = *hook_of(node);
  const Dims places = inverse_of(order);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (role_of(hook, i) == 'r') inputs[i] = rows_in(builder, inputs[i], order);
    if (role_of(hook, i) == 'a') inputs[i] = moved_axes(builder, inputs[i], places);
  }
  std::vector<TensorType> types;
  for (const Value* output : node.outputs())
    types.push_back({output->dtype(), Shape::unranked(), output->type.quantization});
  Node* twin = builder.add_node(with_moved_attributes(node, places), inputs, types);
  twin->encoding = node.encoding;
  if (is_shape(node)) return {rows_in(builder, twin->output(), places)};
  const Dims restoring = has_turned_outputs(node) ? Dims() : restoring_order(node, order);
  if (!restoring.empty()) return {add_transpose(builder, twin->output(), restoring)};
  return {twin->outputs().begin(), twin->outputs().end()};
}

Value* add_transpose(Builder& builder, Value* value, const Dims& order) {
  while (value->shape().rank() < order.size())
    value =
        add_folded(builder, ExpandDims{}, {value, builder.constant(Tensor::of<int32_t>({}, {0}))});
  return add_folded(builder, Transpose{}, {value, builder.constant(Tensor::of_dims(order))});
}

}  // namespace oned
