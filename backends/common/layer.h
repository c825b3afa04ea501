#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/common/claim_request.h"
#include "core/ops/hybrid.h"
#include "core/ops/window.h"

namespace oned {

/// What a layer multiplies. Hybrid layers quantize their float activations as they run.
/// Shorts are int16 activations, and neither they nor their weights have a zero point.
enum class Numbers { kFloats, kBytes, kShorts, kHybrid };

/// A convolution of any kind, or a matrix product, with constant weights. All are grouped
/// convolutions whose weights lie in different orders.
struct Layer {
  /// Ends in the operator itself. A PAD before it has become part of the window.
  std::vector<const Node*> nodes;
  const Value* input;
  const Value* weights;
  const Value* bias;
  const Value* output;
  Activation activation = Activation::kNone;
  Numbers kind = Numbers::kFloats;
  /// How a hybrid layer quantizes each image.
  RowScheme row_scheme = RowScheme::kAsymmetric;

  int64_t images = 1;
  Window window;
  int64_t in_channels = 0;
  int64_t out_channels = 0;
  int64_t groups = 1;

  /// A transposed convolution has an output channel for each phase of the stride and each filter.
  int64_t phases = 1;
  /// Its window over the result.
  std::optional<Window> scattering;
  /// In the weights, between filters and between input channels.
  int64_t filter_stride = 0;
  int64_t depth_stride = 1;
  /// Where each tap starts in a filter, by phase; negative for a tap of zeros.
  std::vector<int64_t> tap_offsets = {0};

  bool is_float() const { return kind == Numbers::kFloats; }
  int64_t taps() const { return window.rows.taps * window.columns.taps; }
  int64_t pixels() const { return images * window.rows.output * window.columns.output; }
  int64_t filters() const { return out_channels / phases; }
  /// Input channels that an output channel reads.
  int64_t depth() const { return in_channels / groups; }

  /// A channel's weights by tap and depth: real numbers in a float layer, and else integers less
  /// their zero point.
  void read_weights(int64_t channel, std::span<float> to) const;
  double bias_at(int64_t channel) const;
  /// From a channel's integer sum to the output's scale. A hybrid layer's lacks the input's.
  float scale_at(int64_t channel) const;
  /// Names what read_weights() depends on besides the bytes.
  std::string weights_key() const;
};

/// Each row of `input` times a matrix [units, depth]. None unless the matrix and the bias are
/// constants of types that the kernels have.
std::optional<Layer> matrix_layer(const Value* input, const Value* weights, const Value* bias,
                                  const Value* output);

/// The same for the request's node, which must be a convolution or a matrix product.
std::optional<Layer> as_layer(const ClaimRequest& request);

/// Whether each output channel reads one input channel of its own.
bool is_depthwise(const Layer& layer);

}  // namespace oned
