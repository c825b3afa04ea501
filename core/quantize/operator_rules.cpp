#include "core/quantize/operator_rules.h"

#include <limits>

#include "core/ops/activation.h"
#include "core/ops/convolution.h"
#include "core/ops/fully_connected.h"
#include "core/ops/movement.h"
#include "core/ops/normalization.h"
#include "core/ops/transposed_convolution.h"
#include "core/rewrite/node_queries.h"

namespace oned {
namespace {

using enum OutputScale;

struct OperatorRule {
  std::string_view name;
  OutputScale in_one = kRecorded;
  OutputScale in_tflite = in_one;
};

// clang-format off
constexpr OperatorRule kRules[] = {
    {"ABS"},
    {"ADD"},
    {"ADD_N"},
    {"ARG_MAX"},
    {"ARG_MIN"},
    {"AVERAGE_POOL_2D", kRecorded, kOfInput},
    {"BATCH_MATMUL"},
    {"BATCH_TO_SPACE_ND", kOfInput},
    {"BROADCAST_TO", kOfInput},
    {"CEIL", kWhole},
    {"CONCATENATION", kImposed, kUniform},
    {"CONV_2D"},
    {"COS"},
    {"DEPTHWISE_CONV_2D"},
    {"DEPTH_TO_SPACE", kOfInput},
    {"DIV"},
    {"ELU"},
    {"EQUAL"},
    {"EXP"},
    {"EXPAND_DIMS", kShared},
    {"FLOOR", kWhole},
    {"FLOOR_DIV", kWhole},
    {"FLOOR_MOD", kWhole},
    {"FULLY_CONNECTED"},
    {"GATHER", kOfInput},
    {"GATHER_ND", kOfInput},
    {"GELU"},
    {"GREATER"},
    {"GREATER_EQUAL"},
    {"HARD_SWISH"},
    {"INSTANCE_NORM"},
    {"L2_NORMALIZATION"},
    {"LEAKY_RELU"},
    {"LESS"},
    {"LESS_EQUAL"},
    {"LOCAL_RESPONSE_NORMALIZATION"},
    {"LOG"},
    {"LOGISTIC"},
    {"LOG_SOFTMAX"},
    {"MAXIMUM", kRecorded, kUniform},
    {"MAX_POOL_2D", kRecorded, kOfInput},
    {"MEAN"},
    {"MINIMUM", kRecorded, kUniform},
    {"MIRROR_PAD", kOfInput},
    {"MUL"},
    {"NEG"},
    {"NOT_EQUAL"},
    {"ONE_HOT", kUniform},
    {"PACK", kImposed, kUniform},
    {"PAD", kRecorded, kShared},
    {"PADV2", kImposed, kUniform},
    {"POW"},
    {"PRELU"},
    {"REDUCE_MAX", kOfInput},
    {"REDUCE_MIN", kOfInput},
    {"RELU"},
    {"RELU6"},
    {"RELU_0_TO_1"},
    {"RELU_N1_TO_1"},
    {"RESHAPE", kShared},
    {"RESIZE_BILINEAR", kRecorded, kOfInput},
    {"RESIZE_NEAREST_NEIGHBOR", kRecorded, kOfInput},
    {"REVERSE_V2", kOfInput},
    {"RMS_NORM"},
    {"ROPE"},
    {"ROUND", kWhole},
    {"RSQRT"},
    {"SELECT", kRecorded, kUniform},
    {"SELECT_V2", kRecorded, kUniform},
    {"SIN"},
    {"SLICE", kRecorded, kOfInput},
    {"SOFTMAX"},
    {"SPACE_TO_BATCH_ND", kOfInput},
    {"SPACE_TO_DEPTH", kOfInput},
    {"SPLIT", kOfInput},
    {"SPLIT_V", kOfInput},
    {"SQRT"},
    {"SQUARE"},
    {"SQUARED_DIFFERENCE"},
    {"SQUEEZE", kShared},
    {"STRIDED_SLICE", kOfInput},
    {"SUB"},
    {"SUM"},
    {"TANH"},
    {"TILE", kOfInput},
    {"TOPK_V2", kOfInput},
    {"TRANSPOSE", kShared},
    {"TRANSPOSE_CONV"},
    {"UNPACK", kOfInput},
};
// clang-format on

template <class Layer>
LayerOperands operands_of() {
  return {Layer::kInput, Layer::kBias, Layer::kChannelAxis};
}

}  // namespace

OutputScale output_scale(const Node& node, const Scheme& scheme, bool max_pool_keeps_scale) {
  const std::string_view name = node.op.def().name;
  const auto* const rule = std::ranges::find(kRules, name, &OperatorRule::name);
  if (rule == std::end(kRules)) return kNone;
  if (pads_with_nothing(node) || (max_pool_keeps_scale && name == "MAX_POOL_2D")) return kOfInput;
  return scheme.convention == Convention::kOne ? rule->in_one : rule->in_tflite;
}

std::optional<Affine> fixed_output(const Node& node, const Scheme& scheme) {
  const bool is_ones = scheme.convention == Convention::kOne;
  const bool is_wide = scheme.activations == DType::kInt16;
  const auto lowest = static_cast<int32_t>(integer_range(scheme.activations).min);
  const Affine zero_to_one = is_wide ? Affine{0x1p-15F, 0} : Affine{0x1p-8F, lowest};
  const Affine around_zero = is_wide ? Affine{0x1p-15F, 0} : Affine{0x1p-7F, lowest + 128};
  if (node.as<Logistic>()) return zero_to_one;
  if (node.as<Tanh>() || fused_activation(node) == Activation::kTanh) return around_zero;
  if (node.as<Softmax>())
    return is_ones ? Affine{is_wide ? 1.0F / 32767 : 1.0F / 255} : zero_to_one;
  if (is_ones) return std::nullopt;
  if (node.as<L2Normalization>()) return around_zero;
  if (node.as<LogSoftmax>() && !is_wide) return Affine{16.0F / 256, 127};
  return std::nullopt;
}

std::optional<LayerOperands> layer_operands(const Node& node) {
  if (node.as<Conv2D>()) return operands_of<Conv2D>();
  if (node.as<DepthwiseConv2D>()) return operands_of<DepthwiseConv2D>();
  if (node.as<FullyConnected>()) return operands_of<FullyConnected>();
  if (node.as<TransposeConv>()) return operands_of<TransposeConv>();
  return std::nullopt;
}

bool has_scale_per_value(const Node& node, int input, Precision precision) {
  if (input == 0 || !(node.as<Prelu>() || node.as<InstanceNorm>())) return false;
  const Value& operand = *node.input(input);
  return precision.scheme->convention == Convention::kOne &&
         precision.granularity == Granularity::kChannel && operand.is_constant() &&
         operand.type.elements() > 1 && operand.shape().back().is(operand.type.elements());
}

bool moves_data(const Node& node) {
  const OpKind kind = node.op.def().kind;
  return kind == OpKind::kMovesData || kind == OpKind::kReshapes ||
         is_among(node, {"CONCATENATION", "PACK", "SPLIT", "SPLIT_V"});
}

bool pads_with_nothing(const Node& node) {
  const Value* filler = node.as<PadV2>() ? node.input(2) : nullptr;
  return holds_floats(filler) && filler->is_constant() &&
         filler->data->as<float>()[0] <= std::numeric_limits<float>::lowest();
}

bool touches_floats(const Node& node) {
  const auto holds_floats = [](const Value* value) { return value && is_float(value->dtype()); };
  return std::ranges::any_of(node.inputs(), holds_floats) ||
         std::ranges::any_of(node.outputs(), holds_floats);
}

}  // namespace oned
