#pragma once

#include "core/ir/evaluation.h"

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

}  // namespace oned
