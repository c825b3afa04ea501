#pragma once

#include "core/ir/operator.h"
#include "core/ops/fused_activation.h"

namespace oned {

/// Filters x by features, remembers the last results of each filter, and filters those over time.
/// Each output sums `rank` filters.
struct Svdf {
  static const OpDef def;
  enum Input { kInput, kFeatureWeights, kTimeWeights, kBias, kState };
  int32_t rank = 0;
  /// As in TFLite, int8 outputs are only limited by their range.
  Activation activation = Activation::kNone;
  bool asymmetric_quantize_inputs = false;
  void fields(Fields& f) {
    f("rank", rank)("fused_activation_function", activation);
    f("asymmetric_quantize_inputs", asymmetric_quantize_inputs);
  }
};

}  // namespace oned
