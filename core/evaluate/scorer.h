#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/ir/tensor.h"

namespace oned {

struct Metric {
  std::string name;
  /// From 0 to 1, and NaN where the samples hold nothing to measure it on.
  double value;
};

/// Holds a model's outputs against the labels of their samples.
class Scorer {
 public:
  virtual ~Scorer() = default;

  /// `outputs` are all of the model's, float or quantized. Any of the samples may be added, once
  /// each and in any order. Fails if the outputs are not of the kind that it scores.
  virtual void add(int64_t sample, std::span<const TensorView> outputs) = 0;
  /// Of the samples added so far. The first is the score.
  virtual std::vector<Metric> metrics() const = 0;
  /// One with the same labels, and no samples added.
  virtual std::unique_ptr<Scorer> fresh() const = 0;
};

}  // namespace oned
