#include "backends/common/layer.h"

#include <algorithm>

#include "backends/common/operands.h"
#include "core/ops/batch_matmul.h"
#include "core/ops/convolution.h"
#include "core/ops/fully_connected.h"
#include "core/ops/ggml_blocks.h"
#include "core/ops/movement.h"
#include "core/ops/transposed_convolution.h"

namespace oned {
namespace {

/// Takes in a PAD of the height and the width.
void absorb_padding(Layer& layer, const ClaimRequest& request) {
  const Node* pad = request.fusable_producer(*layer.input);
  if (pad == nullptr || !pad->as<Pad>() || !pad->input(1)->is_constant()) return;
  const Value& source = *pad->input(0);
  const Dims from = source.shape().dims(), to = layer.input->shape().dims();
  if (from[0] != to[0] || from[3] != to[3] || from.product() == 0) return;
  if (source.type.quantization != layer.input->type.quantization) return;
  layer.window.rows.input = from[1];
  layer.window.rows.pad_before += integer_at(pad->input(1)->view(), 2);
  layer.window.columns.input = from[2];
  layer.window.columns.pad_before += integer_at(pad->input(1)->view(), 4);
  layer.input = &source;
  layer.nodes.insert(layer.nodes.begin(), pad);
}

bool has_zero_point(const TensorType& type) {
  return std::ranges::any_of(type.quantization.zero_point, [](int64_t zero) { return zero != 0; });
}

std::optional<Layer> layer_of(const Value* input, const Value* weights, const Value* bias,
                              const Value* output) {
  if (!is_float_or_quantized(input->type) || output->dtype() != input->dtype()) return std::nullopt;
  const bool is_wide = input->dtype() == DType::kInt16;
  if (is_wide && (has_zero_point(input->type) || has_zero_point(weights->type)))
    return std::nullopt;
  if (!weights->is_constant() || (bias != nullptr && !bias->is_constant())) return std::nullopt;
  if (input->type.elements() == 0 || weights->type.elements() == 0) return std::nullopt;
  if (kGgmlTypes.contains(weights->dtype())) return std::nullopt;
  return Layer{.input = input,
               .weights = weights,
               .bias = bias,
               .output = output,
               .kind = is_wide                             ? Numbers::kShorts
                       : is_quantized_byte(input->type)    ? Numbers::kBytes
                       : are_hybrid_weights(weights->type) ? Numbers::kHybrid
                                                           : Numbers::kFloats,
               .out_channels = output->shape().back().value()};
}

void set_matrix(Layer& layer, int64_t depth, bool asymmetric_inputs) {
  layer.in_channels = layer.filter_stride = depth;
  layer.images = layer.input->type.elements() / depth;
  layer.row_scheme = asymmetric_inputs ? RowScheme::kAsymmetric : RowScheme::kSymmetric;
}

std::optional<Layer> convolution_layer(const ClaimRequest& request, const Convolution& op) {
  const Node& node = request.node;
  std::optional<Layer> layer = layer_of(node.input(0), node.input(1), node.input(2), node.output());
  if (!layer) return layer;
  const Dims input = layer->input->shape().dims(), weights = layer->weights->shape().dims();
  const bool is_dense = node.as<Conv2D>() != nullptr;
  layer->activation = op.activation;
  layer->images = input[0];
  layer->window = op.window(input, weights);
  layer->in_channels = input[3];
  layer->groups = is_dense ? input[3] / weights[3] : input[3];
  layer->filter_stride = is_dense ? weights.from(1).product() : 1;
  for (int64_t tap = 1; tap < layer->taps(); ++tap) layer->tap_offsets.push_back(tap * weights[3]);
  if (is_dense) layer->row_scheme = Conv2D::row_scheme(layer->input->type, layer->weights->type);
  absorb_padding(*layer, request);
  return layer;
}

/// One output pixel of the layer holds all the results that a pixel of the operand is the last to
/// add to.
WindowAxis gathering(const WindowAxis& scattering) {
  const int64_t taps = divide_up(scattering.taps, scattering.stride);
  return {.input = scattering.output,
          .output = divide_up(scattering.input + scattering.pad_before, scattering.stride),
          .taps = taps,
          .pad_before = taps - 1};
}

std::optional<Layer> transposed_layer(const Node& node) {
  const auto* custom = node.as<Convolution2DTransposeBias>();
  const TransposeConv op = custom ? custom->as_builtin() : *node.as<TransposeConv>();
  std::optional<Layer> layer =
      layer_of(node.input(custom ? 0 : TransposeConv::kInput), node.input(1),
               node.input(custom ? 2 : TransposeConv::kBias), node.output());
  if (!layer) return layer;
  const Dims input = layer->input->shape().dims(), weights = layer->weights->shape().dims();
  const auto [rows, columns] = op.window(input, weights, node.output()->shape().dims());
  // Strides far past the window would be nearly all zeros.
  if (rows.stride > 2 * rows.taps || columns.stride > 2 * columns.taps) return std::nullopt;
  layer->activation = op.activation;
  layer->images = input[0];
  layer->scattering = Window{rows, columns};
  layer->window = {gathering(rows), gathering(columns)};
  layer->in_channels = input[3];
  layer->phases = rows.stride * columns.stride;
  layer->out_channels *= layer->phases;
  layer->filter_stride = weights.from(1).product();
  layer->tap_offsets.clear();
  const int64_t height = layer->window.rows.taps, width = layer->window.columns.taps;
  for (int64_t phase = 0; phase < layer->phases; ++phase) {
    for (int64_t tap = 0; tap < layer->taps(); ++tap) {
      const int64_t y = phase / columns.stride + (height - 1 - tap / width) * rows.stride;
      const int64_t x = phase % columns.stride + (width - 1 - tap % width) * columns.stride;
      layer->tap_offsets.push_back(
          y < rows.taps && x < columns.taps ? (y * columns.taps + x) * input[3] : -1);
    }
  }
  return layer;
}

std::optional<Layer> connected_layer(const Node& node, const FullyConnected& op) {
  if (op.weights_format != FullyConnected::kRowMajor) return std::nullopt;
  std::optional<Layer> layer =
      matrix_layer(node.input(0), node.input(1), node.input(2), node.output());
  if (!layer) return layer;
  layer->activation = op.activation;
  set_matrix(*layer, layer->in_channels, op.asymmetric_quantize_inputs);
  return layer;
}

std::optional<Layer> matmul_layer(const Node& node, const BatchMatMul& op) {
  std::optional<Layer> layer = layer_of(node.input(0), node.input(1), nullptr, node.output());
  const int64_t depth = node.input(0)->shape().back().value();
  if (!layer || op.adjoint_lhs || layer->weights->type.elements() != depth * layer->out_channels) {
    return std::nullopt;
  }
  set_matrix(*layer, depth, op.asymmetric_quantize_inputs);
  if (!op.adjoint_rhs) {
    layer->filter_stride = 1;
    layer->depth_stride = layer->out_channels;
  }
  return layer;
}

std::optional<Layer> any_layer(const ClaimRequest& request) {
  const Node& node = request.node;
  if (const auto* op = node.as<Conv2D>()) return convolution_layer(request, *op);
  if (const auto* op = node.as<DepthwiseConv2D>()) return convolution_layer(request, *op);
  if (const auto* op = node.as<FullyConnected>()) return connected_layer(node, *op);
  if (const auto* op = node.as<BatchMatMul>()) return matmul_layer(node, *op);
  if (const auto* op = node.as<BatchMatMulV2>()) return matmul_layer(node, op->as_builtin());
  if (node.as<TransposeConv>() || node.as<Convolution2DTransposeBias>())
    return transposed_layer(node);
  return std::nullopt;
}

}  // namespace

std::optional<Layer> matrix_layer(const Value* input, const Value* weights, const Value* bias,
                                  const Value* output) {
  std::optional<Layer> layer = layer_of(input, weights, bias, output);
  if (layer) set_matrix(*layer, weights->shape()[1].value(), false);
  return layer;
}

std::optional<Layer> as_layer(const ClaimRequest& request) {
  std::optional<Layer> layer = any_layer(request);
  const std::optional<Activation> clamp =
      layer ? request.clamp_with(layer->activation) : std::nullopt;
  if (!clamp) return std::nullopt;
  layer->activation = *clamp;
  layer->nodes.push_back(&request.node);
  return layer;
}

bool is_depthwise(const Layer& layer) {
  return layer.groups > 1 && layer.depth() == 1 && layer.groups == layer.out_channels;
}

void Layer::read_weights(int64_t channel, std::span<float> to) const {
  const TensorView stored = weights->view();
  const int64_t filter = channel % filters(), count = depth();
  const Affine affine = weights->type.is_quantized() ? stored.affine(filter) : Affine{};
  const auto read = [&](const auto& element) {
    const float scale = is_float() ? affine.scale : 1, zero = affine.zero_point;
    for (int64_t tap = 0; tap < taps(); ++tap) {
      const int64_t offset = tap_offsets[channel / filters() * taps() + tap];
      const int64_t first = filter * filter_stride + offset;
      for (int64_t i = 0; i < count; ++i) {
        to[tap * count + i] = offset < 0 ? 0 : (element(first + i * depth_stride) - zero) * scale;
      }
    }
  };
  const auto read_as = [&]<class T>(T) {
    read([all = stored.as<T>().data()](int64_t i) { return static_cast<float>(all[i]); });
  };
  const bool has_signed_bytes = input->dtype() == DType::kFloat32 && affine.zero_point == 0 &&
                                stored.dtype() == DType::kUInt8 &&
                                are_hybrid_weights(weights->type);
  if (stored.dtype() == DType::kFloat32) return read_as(float{});
  if (stored.dtype() == DType::kInt8 || has_signed_bytes) return read_as(int8_t{});
  if (stored.dtype() == DType::kUInt8) return read_as(uint8_t{});
  if (stored.dtype() == DType::kInt16) return read_as(int16_t{});
  read([&](int64_t i) { return static_cast<float>(number_at(stored, i)); });
}

double Layer::bias_at(int64_t channel) const {
  return bias != nullptr ? number_at(bias->view(), channel % filters()) : 0;
}

float Layer::scale_at(int64_t channel) const {
  if (kind == Numbers::kHybrid) return weights->type.quantization.affine(channel % filters()).scale;
  return finite_scale(
      sum_to_output_scale(input->type, weights->type, output->type, channel % filters()));
}

std::string Layer::weights_key() const {
  const Quantization& q = weights->type.quantization;
  return concat(input->dtype(), static_cast<int>(kind), weights->dtype(), weights->shape(),
                Dims{filter_stride, depth_stride, groups}, join(tap_offsets), ';',
                join(q.zero_point), ';', is_float() ? Bytes::of(q.scale).text() : "");
}

}  // namespace oned
