#include "backends/cpu/layer.h"

#include "backends/cpu/elements.h"
#include "core/ops/convolution.h"
#include "core/ops/fully_connected.h"
#include "core/ops/movement.h"

namespace oned::cpu {
namespace {

/// Takes in a PAD of the height and the width.
void absorb_padding(Layer& layer, const Request& request) {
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

void describe_convolution(Layer& layer, const Convolution& op) {
  const Dims input = layer.input->shape().dims();
  layer.activation = op.activation;
  layer.images = input[0];
  layer.window = op.window(input, layer.weights->shape().dims());
  layer.in_channels = input[3];
}

}  // namespace

std::optional<Layer> as_layer(const Node& node, const Request& request) {
  const auto* dense = node.as<Conv2D>();
  const auto* depthwise = node.as<DepthwiseConv2D>();
  const auto* connected = node.as<FullyConnected>();
  if (!dense && !depthwise && !connected) return std::nullopt;
  if (connected && connected->weights_format != FullyConnected::kRowMajor) return std::nullopt;
  if (node.output()->dtype() != node.input(0)->dtype()) return std::nullopt;
  Layer layer{{&node}, node.input(0), node.input(1), node.input(2), node.output()};
  if (!is_float_or_byte(layer.input->type) || layer.input->type.elements() == 0 ||
      layer.weights->dtype() != layer.input->dtype() || !layer.weights->is_constant() ||
      (layer.bias != nullptr && !layer.bias->is_constant())) {
    return std::nullopt;
  }
  const Dims weights = layer.weights->shape().dims();
  layer.out_channels = layer.output->shape().back().value();
  if (connected) {
    layer.activation = connected->activation;
    layer.in_channels = layer.channel_stride = weights[1];
    layer.images = layer.input->type.elements() / weights[1];
  } else if (dense) {
    describe_convolution(layer, *dense);
    layer.groups = layer.in_channels / weights[3];
    layer.tap_stride = weights[3];
    layer.channel_stride = weights.from(1).product();
  } else {
    describe_convolution(layer, *depthwise);
    layer.groups = layer.in_channels;
    layer.tap_stride = weights[3];
    layer.channel_stride = 1;
  }
  if (!is_clamp(layer.activation) || weights.product() == 0) return std::nullopt;
  if (!connected) absorb_padding(layer, request);
  return layer;
}

void Layer::read_weights(int64_t channel, std::span<float> to) const {
  const int32_t zero = is_float() ? 0 : weights->type.quantization.affine(channel).zero_point;
  visit_type<float, int8_t, uint8_t>(weights->dtype(), [&]<class T>(T) {
    const T* first = weights->data->as<T>().data() + channel * channel_stride;
    auto out = to.begin();
    for (int64_t tap = 0, count = depth(); tap < taps(); ++tap) {
      const T* run = first + tap * tap_stride;
      out = std::transform(run, run + count, out, [&](T weight) { return weight - zero; });
    }
  });
}

double Layer::bias_at(int64_t channel) const {
  return bias != nullptr ? number_at(bias->view(), channel) : 0;
}

float Layer::scale_at(int64_t channel) const {
  return finite_scale(sum_to_output_scale(input->type, weights->type, output->type, channel));
}

std::string Layer::weights_key() const {
  return concat(weights->dtype(), weights->shape(), channel_stride, ',', groups, ',',
                join(weights->type.quantization.zero_point));
}

}  // namespace oned::cpu
