#pragma once

#include <span>
#include <variant>
#include <vector>

#include "core/base/reporter.h"
#include "core/ir/model.h"
#include "core/ops/fused_activation.h"
#include "core/quantize/samples.h"
#include "core/runtime/backends.h"

namespace oned {

// Each sample gives a tensor one minimum and one maximum. These combine the samples' ranges.

/// Interpolated percentiles of the minima and of the maxima.
struct Percentiles {
  double min = 1;
  double max = 99;
  FloatRange operator()(std::span<const FloatRange> samples) const;
};

/// An exponential average over batches of samples, each counting with its widest range.
struct MovingAverage {
  int64_t batch = 16;
  double weight = 0.1;
  FloatRange operator()(std::span<const FloatRange> samples) const;
};

struct CalibrationOptions {
  std::variant<Percentiles, MovingAverage> mode;
  /// Threads take whole samples, so the result does not depend on their number.
  int threads = 1;
};

/// The float32 inputs, then the operators' float32 outputs in order.
std::vector<Value*> float_activations(const Graph& graph);

/// Runs the model on the fallback of `backends`, and gives the range of each of the main graph's
/// float_activations(). Fails on the first sample that does not fit, or leads to NaN or infinity.
std::vector<FloatRange> calibrate(const Model& model, const Samples& samples,
                                  const CalibrationOptions& options, const Backends& backends,
                                  Reporter& reporter);

}  // namespace oned
