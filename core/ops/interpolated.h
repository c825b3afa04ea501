#pragma once

#include "core/ir/evaluation.h"
#include "core/ops/integer_math.h"

namespace oned {

/// A function of int16 as LiteRT computes it: along straight lines between 513 samples. Where the
/// function is steep, that lies many steps from its true value.
class Interpolated {
 public:
  Interpolated(float (*function)(float), Affine from, Affine to);
  int16_t operator()(int16_t q) const;

 private:
  static constexpr int kLines = 512;
  static constexpr int kLineBits = 7;
  int16_t samples_[kLines + 1];
};

void map_interpolated(const Evaluation& io, float (*function)(float));

/// LiteRT's softmax for int16 on the scale 2^-15: it tabulates exp on [-10, 0] and 1 / x on [1, 2].
class TabulatedSoftmax {
 public:
  /// None unless such a softmax is computed so.
  static std::optional<TabulatedSoftmax> of(const TensorType& input, const TensorType& output,
                                            float beta);

  /// For an element that lies this many steps below its row's largest.
  int16_t power(int32_t steps) const;
  /// Turns a row's powers into its shares.
  static void normalize(std::span<int16_t> powers);

 private:
  explicit TabulatedSoftmax(double factor) : to_table_(factor) {}

  Multiplier to_table_;
};

}  // namespace oned
