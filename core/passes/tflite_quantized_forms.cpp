#include "core/passes/tflite_quantized_forms.h"

#include <algorithm>

#include "core/ir/builder.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/batch_matmul.h"
#include "core/ops/conversion.h"
#include "core/ops/convolution.h"
#include "core/ops/decoding.h"
#include "core/ops/movement.h"
#include "core/ops/normalization.h"
#include "core/rewrite/node_queries.h"
#include "core/rewrite/rewriter.h"

namespace oned {
namespace {

bool is_quantized(const Value* value) { return value != nullptr && value->type.is_quantized(); }

/// The operand that tells whether the operator is a quantized one.
const Value* typed_input(const Node& node) { return node.input(node.op.def().typed_input); }

bool lacks_type(const Node& node, DType type) {
  static const OperatorNames kAlways = {
      "ADD_N",     "CEIL",      "COS",           "FLOOR",
      "FLOOR_DIV", "FLOOR_MOD", "INSTANCE_NORM", "LOCAL_RESPONSE_NORMALIZATION",
      "NEG",       "POW",       "RMS_NORM",      "ROPE",
      "ROUND",     "SIGN",      "SIN",           "SQUARE",
      "ZEROS_LIKE"};
  static const OperatorNames kInt8 = {"TFLite_Detection_PostProcess"};
  static const OperatorNames kUInt8 = {"ABS", "BATCH_MATMUL", "ELU",  "EXP",
                                       "LOG", "RSQRT",        "SQRT", "SQUARED_DIFFERENCE"};
  static const OperatorNames kInt16 = {"ARG_MAX",
                                       "ARG_MIN",
                                       "DEPTH_TO_SPACE",
                                       "ELU",
                                       "EQUAL",
                                       "GREATER",
                                       "GREATER_EQUAL",
                                       "HARD_SWISH",
                                       "L2_NORMALIZATION",
                                       "LESS",
                                       "LESS_EQUAL",
                                       "LOG_SOFTMAX",
                                       "NOT_EQUAL",
                                       "PRELU",
                                       "RELU_0_TO_1",
                                       "RELU_N1_TO_1",
                                       "SPACE_TO_DEPTH",
                                       "SQUARED_DIFFERENCE",
                                       "TFLite_Detection_PostProcess"};
  return is_among(node, kAlways) || is_among(node, type == DType::kInt8    ? kInt8
                                                   : type == DType::kUInt8 ? kUInt8
                                                                           : kInt16);
}

/// The one output grid on which TFLite has this operator, if it is such.
std::optional<Affine> fixed_grid(const Node& node) {
  const DType type = node.output()->dtype();
  if (!is_among(node, {"L2_NORMALIZATION", "LOGISTIC", "LOG_SOFTMAX", "SOFTMAX", "TANH"}))
    return std::nullopt;
  if (type == DType::kInt16) {
    const bool widens = node.input(0)->dtype() != type;
    return widens ? Affine{0x1p-16F, INT16_MIN} : Affine{0x1p-15F, 0};
  }
  const int32_t lowest = type == DType::kInt8 ? -128 : 0;
  if (node.as<LogSoftmax>()) return Affine{1.F / 16, lowest + 255};
  if (node.as<Tanh>() || node.as<L2Normalization>()) return Affine{1.F / 128, lowest + 128};
  return Affine{1.F / 256, lowest};
}

/// Whether TFLite's kernel takes every operand to be on the output's scale, and one is not.
bool changes_a_kept_scale(const Node& node) {
  static const OperatorNames kKeeping = {
      "AVERAGE_POOL_2D", "CONCATENATION", "MAXIMUM",         "MAX_POOL_2D", "MINIMUM",   "PACK",
      "REDUCE_MAX",      "REDUCE_MIN",    "RESIZE_BILINEAR", "SELECT",      "SELECT_V2", "SPLIT",
      "SPLIT_V",         "UNPACK"};
  if (node.op.def().kind != OpKind::kMovesData && !is_among(node, kKeeping)) return false;
  if (node.as<Concatenation>() && node.output()->dtype() == DType::kUInt8) return false;
  return std::ranges::any_of(node.inputs(), [&](const Value* in) {
    const auto differs = [&](const Value* out) { return needs_rescaling(in->type, out->type); };
    return in != nullptr && std::ranges::any_of(node.outputs(), differs);
  });
}

/// The operator without its fused TANH, which LiteRT ignores. None if it has none.
std::optional<Operator> without_tanh(const Node& node) {
  static const OperatorNames kFusing = {
      "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D",     "DEPTHWISE_CONV_2D",
      "DIV", "FULLY_CONNECTED", "INSTANCE_NORM", "MAX_POOL_2D", "MUL",
      "SUB", "TRANSPOSE_CONV"};
  if (!is_among(node, kFusing) || fused_activation(node) != Activation::kTanh) return std::nullopt;
  return with_fused_activation(node, Activation::kNone);
}

bool needs_floats(const Node& node) {
  const Value* typed = typed_input(node);
  if (!is_quantized(typed) || !is_narrow_integer(typed->dtype()) || node.outputs().empty())
    return false;
  if (const std::optional<Affine> grid = fixed_grid(node)) {
    if (node.output()->type.quantization.affine() != *grid) return true;
  }
  if ((node.as<Prelu>() || node.as<BatchMatMul>()) &&
      node.input(1)->type.quantization.is_per_channel())
    return true;
  return lacks_type(node, typed->dtype()) || changes_a_kept_scale(node) || without_tanh(node);
}

Value* as_floats(Builder& builder, Value* value) {
  const bool stays_small = !value->is_constant() || (value->data->size() > kSmallConstantBytes &&
                                                     is_narrow_integer(value->dtype()));
  if (stays_small) return builder.add(Dequantize{}, {value});
  std::vector<float> reals(value->type.elements());
  decode_reals(value->view(), reals);
  return builder.constant(Tensor::of(value->shape().dims(), reals));
}

/// Lets `node` write floats, from which `op`, ahead of `next`, makes its output `index`.
Node* finish_with(const Operator& op, Graph& graph, Node& node, int index, Node* next) {
  Value* result = node.output(index);
  Value* floats =
      graph.add_value({graph.fresh_name(result->name), {DType::kFloat32, result->shape()}});
  graph.set_result(&node, index, floats);
  return graph.add_node(op, {&floats, 1}, {&result, 1}, next);
}

/// Returns the operator that then follows `node`.
Node* compute_in_floats(Graph& graph, Node& node, Node* next) {
  Builder builder(graph, &node);
  for (int i = 0; i < std::ssize(node.inputs()); ++i) {
    if (is_quantized(node.input(i))) graph.set_use({&node, i}, as_floats(builder, node.input(i)));
  }
  for (int i = 0; i < std::ssize(node.outputs()); ++i) {
    if (is_quantized(node.output(i))) next = finish_with(Quantize{}, graph, node, i, next);
  }
  return next;
}

/// LiteRT's hybrid depthwise kernel reads a scale for each channel, whether there is one or not.
void repeat_depthwise_scale(Graph& graph, Node& node) {
  const Value& weights = *node.input(DepthwiseConv2D::kWeights);
  if (is_quantized(node.input(0)) || !weights.is_constant() ||
      weights.type.quantization.scale.size() != 1)
    return;
  Tensor repeated = weights.tensor();
  Quantization& q = repeated.type.quantization;
  q.axis = DepthwiseConv2D::kChannelAxis;
  const int64_t channels = weights.shape()[q.axis].value();
  q.scale = std::vector(channels, q.scale[0]);
  q.zero_point = std::vector(channels, q.zero_point[0]);
  graph.set_use({&node, DepthwiseConv2D::kWeights},
                Builder(graph).constant(repeated, weights.name));
}

/// LiteRT adds int16 by shifts if the scales are near powers of two, and aborts where it cannot.
template <class Op>
void avoid_shifts(Node& node) {
  const Op* op = node.as<Op>();
  if (op == nullptr || node.output()->dtype() != DType::kInt16) return;
  const TensorType &a = node.input(0)->type, &b = node.input(1)->type;
  if (a.shape.is_static() && a.shape.same_as(b.shape) &&
      op->aligning_shifts(a, b, node.output()->type))
    return;
  Op general = *op;
  general.pot_scale_int16 = false;
  node.op = general;
}

}  // namespace

void use_litert_quantized_forms(Graph& graph) {
  const std::vector<Node*> nodes = graph.node_list();
  for (size_t i = 0; i < nodes.size(); ++i) {
    Node& node = *nodes[i];
    Node* next = i + 1 < nodes.size() ? nodes[i + 1] : nullptr;
    if (needs_floats(node)) next = compute_in_floats(graph, node, next);
    if (const std::optional<Operator> plain = without_tanh(node);
        plain && node.output()->dtype() == DType::kFloat32) {
      node.op = *plain;
      finish_with(Tanh{}, graph, node, 0, next);
    }
    avoid_shifts<Add>(node);
    avoid_shifts<Sub>(node);
    if (node.as<DepthwiseConv2D>()) repeat_depthwise_scale(graph, node);
  }
}

}  // namespace oned
