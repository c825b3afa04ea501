#pragma once

// ONE's automatic mixed precision: some operators of a uint8 model become int16.

#include <map>

#include "core/quantize/quantizer.h"

namespace oned {

struct Bisection {
  enum class Side { kAuto, kFront, kBack };
  /// The error to reach, from int16's at 0 to uint8's at 1.
  double error_ratio = 0.5;
  Side wide_side = Side::kAuto;
  /// By operator, for kAuto. They are measured if there are none.
  std::optional<std::map<std::string, double>> layer_errors;
};

/// Cuts the model at one depth, and makes the smallest side int16 that reaches the error.
void bisect(Quantizer& quantizer, const Samples& samples, const Bisection& options);

struct WidePatterns {
  /// From the squares to the root of a layer normalization.
  bool layer_norm_variance = false;
  /// The SUB and the EXP of a softmax that is spelled out.
  bool softmax_sub_exp = false;
};

void widen_patterns(Quantizer& quantizer, WidePatterns patterns);

}  // namespace oned
