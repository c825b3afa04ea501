#include "core/passes/integer_fusion.h"

#include <cmath>

#include "core/ir/inference.h"
#include "core/ir/state.h"
#include "core/ops/activation.h"
#include "core/ops/conversion.h"
#include "core/ops/elements.h"
#include "core/ops/integer_math.h"
#include "core/passes/patterns.h"
#include "core/passes/permutations.h"
#include "core/rewrite/driver.h"
#include "core/rewrite/node_queries.h"

namespace oned {
namespace {

/// The integers that `value` is dequantized from, or null.
Value* integers_of(const Value* value) {
  const Op<Dequantize> conversion = value ? producer<Dequantize>(value) : Op<Dequantize>();
  return conversion && conversion.input()->type.is_quantized() ? conversion.input() : nullptr;
}

bool has_grid_of(const Value* a, const Value* b) {
  return a->dtype() == b->dtype() && a->type.quantization == b->type.quantization;
}

/// Whether its one output holds elements of input 0, or zeros.
bool moves_data(const Node& node) {
  const OpKind kind = node.op.def().kind;
  const auto holds_floats = [](const Value* input) { return input && is_float32(input); };
  return node.outputs().size() == 1 && std::ranges::count_if(node.inputs(), holds_floats) == 1 &&
         holds_floats(node.input(0)) &&
         (kind == OpKind::kMovesData || kind == OpKind::kReshapes ||
          is_among(node, {"PAD", "RESIZE_NEAREST_NEIGHBOR", "MAX_POOL_2D"}));
}

/// Where a transpose or a reshape takes the channels of quantized weights.
std::optional<int> moved_channel_axis(const Node& node, const Value& weights) {
  const int axis = weights.type.quantization.axis;
  const Shape& after = node.output()->shape();
  if (!weights.is_constant() || !after.is_static()) return std::nullopt;
  if (const std::optional<Dims> order = permutation_of(&node)) return inverse_of(*order)[axis];
  for (int i = 0; node.op.def().kind == OpKind::kReshapes && i < after.rank(); ++i) {
    if (after[i].same_as(weights.shape()[axis]) &&
        after.first(i).elements().same_as(weights.shape().first(axis).elements()))
      return i;
  }
  return std::nullopt;
}

/// move(dequantize(x)) => dequantize(move(x))
Outcome sink_dequantize(Rewriter& rw, Node& node) {
  Value* integers = moves_data(node) ? integers_of(node.input(0)) : nullptr;
  if (integers == nullptr) return kNoMatch;
  std::vector<Value*> inputs = inputs_of(node);
  inputs[0] = integers;
  if (!integers->type.quantization.is_per_channel())
    return rw.replace(Dequantize{}, {rw.add(node.op, inputs, {like(integers)})});
  const std::optional<int> axis = moved_channel_axis(node, *integers);
  if (!axis) return kNoMatch;
  inputs[0] = rw.constant({{integers->dtype(), integers->shape()}, integers->data.value()});
  Value* moved = rw.add(node.op, inputs);
  moved->type.quantization = integers->type.quantization;
  moved->type.quantization.axis = *axis;
  return rw.replace(Dequantize{}, {moved});
}

/// quantize(dequantize(x)) => x, on the new grid
Outcome requantize(Rewriter& rw, Op<Quantize> quantize) {
  Value* integers = integers_of(quantize.input());
  if (!integers || integers->type.quantization.is_per_channel()) return kNoMatch;
  if (const Outcome outcome = rw.bypass(integers); outcome.fired) return outcome;
  return rw.replace(Quantize{}, {integers});
}

/// The float operator that only this conversion reads.
const Node* converted(Op<Quantize> quantize) {
  const Value* input = quantize.input();
  const Node* node =
      input->has_one_use() && input->dtype() == DType::kFloat32 ? pure_producer(input) : nullptr;
  return node && node->outputs().size() == 1 &&
                 !quantize.output()->type.quantization.is_per_channel()
             ? node
             : nullptr;
}

/// quantize(f(x)) => f(quantize(x)), where f only picks among its operands.
Outcome hoist_quantize(Rewriter& rw, Op<Quantize> quantize) {
  const Node* node = converted(quantize);
  if (node == nullptr) return kNoMatch;
  if (!moves_data(*node) &&
      !is_among(*node, {"CONCATENATION", "PADV2", "MAXIMUM", "MINIMUM", "RELU", "RELU6"}))
    return kNoMatch;
  std::vector<Value*> inputs = inputs_of(*node);
  for (Value*& input : inputs) {
    if (input && input->dtype() == DType::kFloat32)
      input = rw.add(Quantize{}, {input}, {like(quantize.output())});
  }
  return rw.replace(node->op, inputs);
}

/// On the grid of the layer's sums. None if it does not fit.
std::optional<Tensor> integer_bias(const Value& bias, const Value& input, const Value& weights) {
  const int64_t count = bias.type.elements();
  const Quantization& w = weights.type.quantization;
  if (w.is_per_channel() && std::ssize(w.scale) != count) return std::nullopt;
  Quantization q = {w.scale, std::vector<int64_t>(w.scale.size())};
  for (float& scale : q.scale) scale *= input.type.quantization.affine().scale;
  std::vector<int32_t> steps(count);
  for (int64_t i = 0; i < count; ++i) {
    const double step = std::nearbyint(number_at(bias.view(), i) / q.affine(i).scale);
    if (!(std::abs(step) <= INT32_MAX)) return std::nullopt;
    steps[i] = static_cast<int32_t>(step);
  }
  return Tensor{{DType::kInt32, {count}, q}, Bytes::of(steps)};
}

/// quantize(f(dequantize(x), ...)) => f(x, ...)
Outcome fuse_between_conversions(Rewriter& rw, Op<Quantize> quantize) {
  const Node* node = converted(quantize);
  if (node == nullptr) return kNoMatch;
  const bool is_layer =
      is_among(*node, {"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"});
  const bool keeps_grid = is_among(*node, {"AVERAGE_POOL_2D", "RESIZE_BILINEAR"});
  if (!is_layer && !keeps_grid &&
      !is_among(*node, {"ABS",         "ADD",        "BATCH_MATMUL",  "ELU",        "EXP",
                        "GELU",        "HARD_SWISH", "INSTANCE_NORM", "LEAKY_RELU", "LOGISTIC",
                        "LOG_SOFTMAX", "MEAN",       "MUL",           "NEG",        "PRELU",
                        "REDUCE_MAX",  "REDUCE_MIN", "SOFTMAX",       "SQRT",       "SUB",
                        "SUM",         "TANH"})) {
    return kNoMatch;
  }
  const size_t data = is_among(*node, {"TRANSPOSE_CONV"}) ? 2 : 0,
               bias = is_layer ? 2 + data / 2 : SIZE_MAX;
  std::vector<Value*> inputs = inputs_of(*node);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (i == bias || !inputs[i] || inputs[i]->dtype() != DType::kFloat32) continue;
    inputs[i] = integers_of(inputs[i]);
    if (!inputs[i] || inputs[i]->dtype() != quantize.output()->dtype()) return kNoMatch;
  }
  if (keeps_grid && !has_grid_of(inputs[0], quantize.output())) return kNoMatch;

  std::optional<Value> steps;
  if (const Value* real = node->input(bias)) {
    const std::optional<Tensor> tensor =
        real->is_constant() ? integer_bias(*real, *inputs[data], *inputs[1]) : std::nullopt;
    if (!tensor) return kNoMatch;
    inputs[bias] = &steps.emplace(ValueInfo{"", tensor->type, tensor->data});
  }
  if (!infer_outputs(node->op, inputs, {like(quantize.output())}).unsupported.empty())
    return kNoMatch;
  if (steps) inputs[bias] = rw.constant(steps->tensor());
  return rw.replace(node->op, inputs);
}

/// An integer RELU goes where its grid clamps anyway, and else into the operator before it.
Outcome absorb_activation(Rewriter& rw, Node& node) {
  const std::optional<Activation> activation = as_activation(node.op);
  if (!activation || !node.output()->type.is_quantized() ||
      !has_grid_of(node.input(0), node.output()))
    return kNoMatch;
  const IntegerRange kept = clamp_range(*activation, node.output()->type),
                     all = integer_range(node.output()->dtype());
  if (kept.min == all.min && kept.max == all.max) return rw.bypass(node.input(0));
  const Node* before = node.input(0)->has_one_use() ? pure_producer(node.input(0)) : nullptr;
  if (!before ||
      !is_among(*before, {"ADD", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "MUL"}) ||
      fused_activation(*before) != Activation::kNone)
    return kNoMatch;
  return rw.replace(with_fused_activation(*before, *activation), inputs_of(*before));
}

constexpr Pass kFusion =
    pass<sink_dequantize, requantize, hoist_quantize, fuse_between_conversions, absorb_activation>(
        "fuse_integer_operators");

}  // namespace

void fuse_integer_operators(Model& model) {
  if (apply_passes(model, {&kFusion, 1}).fired.empty()) return;
  const std::array<uint8_t, 1> version = {1};
  model.metadata.push_back({std::string(kRoundsOnceEntry), Bytes::of(version)});
}

}  // namespace oned
