#pragma once

#include <span>
#include <variant>

#include "core/quantize/recipe.h"
#include "core/quantize/sample_runs.h"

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

using RangeMode = std::variant<Percentiles, MovingAverage>;

/// What calibration saw of one activation.
struct Record {
  FloatRange range;
  /// With nothing clipped.
  FloatRange whole_range;
  /// In an average sample, with all the turns of a loop.
  double elements = 0;
  /// In the first sample that reached it.
  int64_t last_dim = 1;
};

/// The float32 inputs, then the operators' float32 outputs, of each subgraph in turn.
std::vector<const Value*> float_activations(const Model& model);

/// A record for each of the model's `values`, unless no sample reached it. Fails on the first
/// sample that does not fit, or leads to NaN or infinity in one of them.
std::vector<std::optional<Record>> calibrate(const Model& model,
                                             std::span<const Value* const> values,
                                             const Samples& samples, const RangeMode& mode,
                                             const Bench& bench);

}  // namespace oned
