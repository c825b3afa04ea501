#pragma once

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
  /// The nearest integer, clamped. Ties fall as in ONE.
  int64_t quantize(float real) const;

 private:
  Grid(Affine affine, IntegerRange integers, float origin, int64_t origin_integer)
      : affine_(affine), integers_(integers), origin_(origin), origin_integer_(origin_integer) {}

  Affine affine_;
  IntegerRange integers_;
  /// The point from which steps are counted: halves round away from it.
  float origin_;
  int64_t origin_integer_;
  float steps_per_unit_ = static_cast<float>(1.0 / affine_.scale);
};

}  // namespace oned
