#include "core/passes/tflite_lowering.h"

#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/batch_matmul.h"
#include "core/ops/conversion.h"
#include "core/ops/convolution.h"
#include "core/ops/extensions.h"
#include "core/ops/fully_connected.h"
#include "core/ops/ggml_blocks.h"
#include "core/ops/hybrid.h"
#include "core/ops/indexing.h"
#include "core/ops/movement.h"
#include "core/ops/normalization.h"
#include "core/ops/reduction.h"
#include "core/ops/repetition.h"
#include "core/ops/rnn.h"
#include "core/ops/rope.h"
#include "core/ops/slicing.h"
#include "core/ops/transposed_convolution.h"
#include "core/ops/unary.h"
#include "core/passes/bcq_expansion.h"
#include "core/passes/tflite_quantized_forms.h"
#include "core/rewrite/driver.h"
#include "core/rewrite/rewriter.h"

namespace oned {
namespace {

bool is_in_floats(const Node& node) {
  return std::ranges::all_of(node.inputs(), [](const Value* input) {
    return !input || (input->dtype() == DType::kFloat32 && input->shape().has_rank());
  });
}

Value* mean(Rewriter& rw, Value* x, const Dims& axes) {
  return rw.add(Mean{{.keep_dims = true}}, {x, rw.integers(axes)});
}

Value* over_root_mean_square(Rewriter& rw, Value* x, const Dims& axes, float epsilon) {
  Value* power = rw.add(Add{}, {mean(rw, rw.add(Square{}, {x}), axes), rw.scalar(epsilon)});
  return rw.add(Mul{}, {x, rw.add(Rsqrt{}, {power})});
}

Outcome lower_instance_norm(Rewriter& rw, Op<InstanceNorm> norm) {
  if (!is_in_floats(norm.node()) || !is_clamp(norm->activation)) return kNoMatch;
  Value* x = norm.input();
  const bool is_image = x->shape().rank() == 4;
  const Dims axes = is_image ? Dims{1, 2} : Dims{2},
             per_channel = is_image ? Dims{-1} : Dims{-1, 1};
  Value* standard =
      over_root_mean_square(rw, rw.add(Sub{}, {x, mean(rw, x, axes)}), axes, norm->epsilon);
  Value* scaled = rw.add(Mul{}, {standard, rw.reshape(norm.input(1), per_channel)});
  return rw.replace(Add{{{norm->activation}}}, {scaled, rw.reshape(norm.input(2), per_channel)});
}

Outcome lower_rms_norm(Rewriter& rw, Op<RmsNorm> norm) {
  if (!is_in_floats(norm.node())) return kNoMatch;
  Value* unit = over_root_mean_square(rw, norm.input(), {-1}, norm->epsilon);
  return rw.replace(Mul{}, {unit, rw.reshape(norm.input(1), {-1})});
}

Outcome lower_rope(Rewriter& rw, Op<Rope> rope) {
  if (!is_in_floats(rope.node()) || !rope.input()->shape().back().is_known()) return kNoMatch;
  const int64_t length = rope.input()->shape().back().value();
  const int64_t distance = rope->mode == RopeMode::kGptJ ? 1 : length / 2;
  std::vector<int32_t> partners(length);
  std::vector<float> signs(length);
  for (int64_t i = 0; i < length; ++i) {
    const bool is_first = i / distance % 2 == 0;
    partners[i] = is_first ? i + distance : i - distance;
    signs[i] = is_first ? -1 : 1;
  }
  Value* turned =
      rw.add(Gather{.axis = -1}, {rope.input(), rw.constant(Tensor::of({length}, partners))});
  Value* sines = rw.add(Mul{}, {rope.input(1), rw.constant(Tensor::of({length}, signs))});
  Value* straight = rw.add(Mul{}, {rope.input(), rope.input(2)});
  return rw.replace(Add{}, {straight, rw.add(Mul{}, {turned, sines})});
}

Value* gru_step(Rewriter& rw, Op<Gru> gru, Value* x, Value* state, int64_t units) {
  Value* fresh = rw.add(FullyConnected{}, {x, gru.input(Gru::kWeights), gru.input(Gru::kBias)});
  Value* old = rw.add(FullyConnected{},
                      {state, gru.input(Gru::kRecurrentWeights), gru.input(Gru::kRecurrentBias)});
  const auto part = [&](Value* sums, int gate) {
    return rw.add(Slice{}, {sums, rw.integers({0, gate * units}), rw.integers({-1, units})});
  };
  Value* gates = rw.add(Logistic{}, {rw.add(Add{}, {fresh, old})});
  Value* reset = part(gates, 1);
  Value* remembered = rw.add(Mul{}, {reset, part(old, 2)});
  Value* candidate = rw.add(Tanh{}, {rw.add(Add{}, {part(fresh, 2), remembered})});
  Value* change = rw.add(Sub{}, {state, candidate});
  return rw.add(Add{}, {candidate, rw.add(Mul{}, {part(gates, 0), change})});
}

Outcome lower_gru(Rewriter& rw, Op<Gru> gru) {
  if (!is_in_floats(gru.node()) || !infer_outputs(gru.node()).unsupported.empty()) return kNoMatch;
  const int32_t time_axis = gru->time_major ? 0 : 1;
  const int64_t steps = gru.input()->shape()[time_axis].value_or(0);
  const int64_t units = gru.output()->shape().back().value_or(0);
  if (steps == 0 || units == 0) return kNoMatch;
  Value* state = rw.reshape(gru.input(Gru::kState), {-1, units});
  std::vector<Value*> results;
  for (int32_t step = 0; step < steps; ++step) {
    state = gru_step(rw, gru, rw.add(Gather{.axis = time_axis}, {gru.input(), rw.scalar(step)}),
                     state, units);
    if (gru->return_sequences || step == steps - 1) results.push_back(state);
  }
  return rw.replace(Pack{static_cast<int32_t>(results.size()), time_axis}, results);
}

Outcome unshuffle_weights(Rewriter& rw, Op<FullyConnected> layer) {
  Value* weights = layer.input(1);
  if (layer->weights_format != FullyConnected::kShuffled16x1 || !weights->shape().is_static())
    return kNoMatch;
  const Dims dims = weights->shape().dims();
  Value* blocks = rw.reshape(weights, {dims[0] / 16, dims[1], 16});
  FullyConnected plain = *layer;
  plain.weights_format = FullyConnected::kRowMajor;
  return rw.replace(plain, {layer.input(),
                            rw.reshape(rw.add(Transpose{}, {blocks, rw.integers({0, 2, 1})}), dims),
                            layer.input(2)});
}

template <class Layer>
Outcome widen_halves(Rewriter& rw, Op<Layer> layer) {
  std::vector<Value*> inputs(layer.node().inputs().begin(), layer.node().inputs().end());
  if (inputs[0]->dtype() != DType::kFloat32) return kNoMatch;
  for (Value*& input : inputs) {
    if (input && input->dtype() == DType::kFloat16) input = rw.add(Dequantize{}, {input});
  }
  return rw.has_built() ? rw.replace(*layer, inputs) : kNoMatch;
}

/// LiteRT's convolutions need one.
template <class Layer>
Outcome add_zero_bias(Rewriter& rw, Op<Layer> layer) {
  const TensorType &x = layer.input()->type, &weights = layer.input(1)->type;
  if (layer.input(2) != nullptr || !weights.shape.is_static()) return kNoMatch;
  TensorType bias{DType::kFloat32, {weights.shape[Layer::kChannelAxis]}};
  if (x.is_quantized()) {
    bias.dtype = x.dtype == DType::kInt16 ? DType::kInt64 : DType::kInt32;
    for (const float scale : weights.quantization.scale) {
      bias.quantization.scale.push_back(scale * x.quantization.affine().scale);
      bias.quantization.zero_point.push_back(0);
    }
  }
  return rw.replace(
      *layer, {layer.input(), layer.input(1), rw.constant({bias, Buffer(bias.bytes()).freeze()})});
}

Add builtin_for(const AddV2&) { return {}; }
ReduceAll builtin_for(const All& op) { return {{op.keep_dims}}; }
BatchMatMul builtin_for(const BatchMatMulV2& op) { return op.as_builtin(); }
BroadcastTo builtin_for(const CustomBroadcastTo&) { return {}; }

template <class CustomOp>
Outcome use_builtin(Rewriter& rw, Op<CustomOp> custom) {
  return rw.replace(builtin_for(*custom), {custom.input(0), custom.input(1)});
}

constexpr Pass kLowering =
    pass<lower_instance_norm, lower_rms_norm, lower_rope, lower_gru, unshuffle_weights,
         expand_bcq_product, expand_bcq_gather, widen_halves<Conv2D>, widen_halves<DepthwiseConv2D>,
         widen_halves<FullyConnected>, add_zero_bias<Conv2D>, add_zero_bias<DepthwiseConv2D>,
         use_builtin<AddV2>, use_builtin<All>, use_builtin<BatchMatMulV2>,
         use_builtin<CustomBroadcastTo>>("lower_for_tflite");

std::string obstacle(const Node& node) {
  if (std::ranges::count(extension_operators(), &node.op.def()) > 0) return "only oned runs it";
  const auto* opaque = node.as<Opaque>();
  if ((opaque && opaque->builtin_code < 0) || node.as<BcqFullyConnected>() || node.as<BcqGather>())
    return "TFLite has no such operator";
  if (node.as<InstanceNorm>() || node.as<RmsNorm>() || node.as<Rope>() || node.as<Gru>()) {
    return "TFLite lacks it, and it can only be spelled out in float32, for known sizes";
  }
  for (const Value* input : node.inputs()) {
    if (input == nullptr) continue;
    if (kGgmlTypes.contains(input->dtype())) return concat("TFLite has no type ", input->dtype());
    if (input->dtype() == DType::kUInt8 && input->type.quantization.is_per_channel() &&
        node.input(node.op.def().typed_input)->dtype() == DType::kUInt8 && !node.as<Dequantize>()) {
      return "TFLite has no uint8 operators with a scale per channel; quantize with "
             "--quantized_dtype int8";
    }
  }
  if (node.as<Dequantize>() && node.input(0)->dtype() == DType::kInt16 &&
      node.input(0)->type.quantization.is_per_channel()) {
    return "TFLite has no int16 weights with a scale per channel; quantize with --quantized_dtype "
           "float16";
  }
  const bool convolves =
      node.as<Conv2D>() || node.as<DepthwiseConv2D>() || node.as<TransposeConv>();
  if (convolves && node.input(1)->dtype() == DType::kInt16)
    return "TFLite has no int16 filters; quantize with --quantized_dtype int16x8";
  if (convolves && node.input(1)->dtype() == DType::kInt8 &&
      !are_hybrid_weights(node.input(1)->type))
    return "TFLite's int8 filters have no zero point";
  return "";
}

}  // namespace

std::vector<std::string> lower_for_tflite(Model& model) {
  for (Graph& graph : model.graphs) use_litert_quantized_forms(graph);
  apply_passes(model, std::span(&kLowering, 1));
  std::vector<std::string> obstacles;
  for (Graph& graph : model.graphs) {
    for (Node* node : graph.node_list()) {
      // LiteRT has no version 1 of it.
      if (node->as<BroadcastTo>()) node->encoding.version = std::max(node->encoding.version, 2);
      if (const std::string why = obstacle(*node); !why.empty())
        obstacles.push_back(concat(*node, ": ", why));
    }
  }
  return obstacles;
}

}  // namespace oned
