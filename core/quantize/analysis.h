#pragma once

#include "core/quantize/histogram.h"
#include "core/quantize/quantizer.h"

namespace oned {

/// Where one operator's first output stands. An error is the root of the summed squared error over
/// that of the summed squares of the float model's values.
struct LayerAnalysis {
  /// In the float model.
  const Node* node;
  Precision precision;
  /// When it is given the float model's inputs. None if it cannot run by itself.
  std::optional<double> alone;
  /// In the whole quantized model.
  double accumulated = 0;
  /// Of the float model's values.
  Histogram histogram;
  /// What its integers reach, and the share of those values beyond that.
  std::optional<FloatRange> limits;
  double clipped = 0;
};

/// The operators that write floats and that the samples reach, in order. In a loop, the first turn
/// counts.
std::vector<LayerAnalysis> analyze_layers(const Quantizer& quantizer, const Lowered& lowered,
                                          const Samples& samples);

}  // namespace oned
