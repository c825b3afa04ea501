#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/claims.h"
#include "core/ops/fused_activation.h"
#include "core/ops/window.h"

namespace oned::cpu {

/// A convolution of any kind, or a fully connected operator, with constant weights. All are grouped
/// convolutions whose weights lie in different orders.
struct Layer {
  /// Ends in the operator itself. A PAD before it has become part of the window.
  std::vector<const Node*> nodes;
  const Value* input;
  const Value* weights;
  const Value* bias;
  const Value* output;
  Activation activation;

  int64_t images = 1;
  Window window;
  int64_t in_channels = 0;
  int64_t out_channels = 0;
  int64_t groups = 1;
  /// In the weights, between output channels and between taps. Input channels are consecutive.
  int64_t channel_stride = 0;
  int64_t tap_stride = 0;

  bool is_float() const { return input->dtype() == DType::kFloat32; }
  int64_t taps() const { return window.rows.taps * window.columns.taps; }
  /// Input channels that an output channel reads.
  int64_t depth() const { return in_channels / groups; }

  /// A channel's weights by tap and depth, less their zero point.
  void read_weights(int64_t channel, std::span<float> to) const;
  double bias_at(int64_t channel) const;
  /// From a channel's integer sum to the output's scale.
  float scale_at(int64_t channel) const;
  /// Names what read_weights() depends on besides the bytes.
  std::string weights_key() const;
};

/// The layer that `node` is, if its types are float32, int8 or uint8 and its activation clamps.
std::optional<Layer> as_layer(const Node& node, const Request& request);

}  // namespace oned::cpu
