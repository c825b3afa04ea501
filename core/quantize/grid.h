#pragma once

#include <algorithm>
#include <cmath>

#include "core/ir/tensor.h"
#include "core/ops/fused_activation.h"

namespace oned {

/// Evenly spaced reals, zero among them, and the integers that stand for them.
class Grid {
 public:
  /// Covers `range`, widened to include zero, with all integers of `type`.
  static Grid asymmetric(FloatRange range, DType type, double min_scale);
  /// The same with zero point 0, and without the type's lowest integer.
  static Grid symmetric(FloatRange range, DType type, double min_scale);
  static Grid of(Affine affine, DType type);

  Affine affine() const { return affine_; }

  /// The nearest integer, clamped. Ties fall as in ONE. `real` is no NaN.
  int64_t quantize(float real) const {
    const double steps = std::clamp<double>((real - origin_) * steps_per_unit_, -0x1p62, 0x1p62);
    const auto rounded = static_cast<int64_t>(steps + std::copysign(0.5, steps));
    return std::clamp(origin_integer_ + rounded, integers_.min, integers_.max);
  }

  /// The real that quantize() makes of `real`.
  float nearest(float real) const {
    return affine_.scale * static_cast<float>(quantize(real) - affine_.zero_point);
  }

 private:
  Grid(Affine affine, IntegerRange integers, float origin, int64_t origin_integer)
      : affine_(affine), integers_(integers), origin_(origin), origin_integer_(origin_integer) {}

  Affine affine_;
  IntegerRange integers_;
  /// The point from which steps are counted: halves round away from it.
  float origin_;
  int64_t origin_integer_;
  float steps_per_unit_ = affine_.scale > 0 ? static_cast<float>(1.0 / affine_.scale) : 0;
};

inline FloatRange hull(FloatRange a, FloatRange b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}

}  // namespace oned
