#pragma once

#include "core/quantize/sample_runs.h"

namespace oned {

/// How far one output of one sample is from the float model's.
struct Deviation {
  double mae = 0;
  /// In percent.
  double mape = 0;
  /// The peak error over the expected interval.
  double mpeir = 0;
  double mse = 0;
  double cosine = 1;
  /// The length of the error over that of the expected output, at most 1.
  double relative = 0;
  /// The share of the expected largest elements that are among the actual ones.
  double top1_match = 1;
  double top5_match = 1;

  /// Outputs of different sizes, and those with NaN or infinity, are as far apart as can be.
  static Deviation between(std::span<const float> expected, std::span<const float> actual);
};

/// By output, then by sample.
using Deviations = std::vector<std::vector<Deviation>>;

double mean_of(std::span<const Deviation> samples, double Deviation::* metric);
/// Over all outputs.
double mean_of(const Deviations& outputs, double Deviation::* metric);

/// The elements as reals; none if they are no numbers.
std::vector<float> reals_of(const TensorView& tensor);

/// A copy that takes and gives floats at its quantized ports.
Model with_float_ports(const Model& model);

/// Compares quantized models, on the kernels that will run them, with their float original.
class Judge {
 public:
  Judge(const Model& floats, Samples samples, Bench bench);

  const SampleOutputs& expected() const { return expected_; }
  /// With the quantized ones as floats.
  SampleOutputs run(const Model& model) const;
  Deviations compare(const SampleOutputs& actual) const;
  Deviations measure(const Model& model) const { return compare(run(model)); }

 private:
  Samples samples_;
  Bench bench_;
  SampleOutputs expected_;
};

}  // namespace oned
