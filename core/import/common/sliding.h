#pragma once

// Convolutions and pools over one to three spatial axes, with the channels last.

#include "core/import/common/emitter.h"

namespace oned::layers {

/// How a window moves along one axis.
struct Slide {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  /// What is padded, or cut from the result of a transposed convolution.
  int64_t before = 0;
  int64_t after = 0;
  /// TensorFlow's SAME, in place of those two.
  bool is_same = false;

  int64_t extent() const { return (taps - 1) * dilation + 1; }
};
using Slides = std::vector<Slide>;

/// `weights` is [out, taps..., in / groups], and `bias` may be null.
Value* convolve(Emitter& e, Value* x, Value* weights, Value* bias, Slides slides);

/// Likewise. A negative `after` lengthens the result. With `is_same`, its size is the input's times
/// the stride, less `after`.
Value* convolve_transposed(Emitter& e, Value* x, Value* weights, Value* bias, Slides slides);

/// `op` is MAX_POOL_2D or AVERAGE_POOL_2D. Padding takes no part in the result.
Value* pool(Emitter& e, std::string_view op, Value* x, Slides slides);

/// `x` with the slides' padding as zeros, which the slides then lose.
Value* take_padding(Emitter& e, Value* x, Slides& slides);

}  // namespace oned::layers
