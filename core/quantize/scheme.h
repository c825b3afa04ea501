#pragma once

#include "core/quantize/grid.h"

namespace oned {

/// Whose kernels a quantized model must suit.
enum class Convention { kOne, kTflite };

/// What shares a scale in a layer's weights.
enum class Granularity { kLayer, kChannel };

/// How reals become integers. All that tells the schemes apart is here, or in an OperatorRule.
struct Scheme {
  Convention convention;
  /// Of activations and weights.
  DType dtype;
  bool has_symmetric_weights;
  double min_scale;
  /// Of a tensor that was always zero.
  double scale_of_zeros;
  Affine softmax_output;

  Grid activation_grid(FloatRange range) const;
  /// With a scale of at least `needed_scale`.
  Grid weight_grid(FloatRange range, double needed_scale = 0) const;
};

/// ONE's for uint8, and TFLite's for int8. Fails as bad usage for other types.
const Scheme& scheme_for(DType dtype);

}  // namespace oned
