#pragma once

#include <vector>

#include "core/quantize/calibration.h"
#include "core/quantize/scheme.h"

namespace oned {

struct QuantizeOptions {
  /// Picks the Scheme.
  DType dtype = DType::kUInt8;
  Granularity granularity = Granularity::kLayer;
  CalibrationOptions calibration;
  /// None for `dtype`, one for all float ports, or one per port.
  std::vector<DType> input_types;
  std::vector<DType> output_types;
  /// Gives a max pool's output the parameters of its input, which TFLite's scheme always does.
  bool tf_style_max_pool = false;
  /// Keeps each activation's calibrated range in the model.
  bool save_min_max = false;
};

/// Calibrates a float32 model on `samples`, and gives its integer form. Inputs and outputs keep
/// their names and order.
Model quantize_model(const Model& model, const Samples& samples, const QuantizeOptions& options,
                     const Backends& backends, Reporter& reporter);

}  // namespace oned
