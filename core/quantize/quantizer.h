#pragma once

#include "core/quantize/calibration.h"
#include "core/quantize/lowering.h"
#include "core/quantize/precisions.h"

namespace oned {

struct QuantizeOptions {
  PrecisionOptions precisions;
  RangeMode mode;
  /// None for the type of the base scheme's activations, one for all float ports, or one per port.
  std::vector<DType> input_types;
  std::vector<DType> output_types;
  bool tf_style_max_pool = false;
  bool save_min_max = false;
};

/// Which weights the model has while it is calibrated.
enum class CalibratedWeights {
  /// Rounded, in the layers of ONE's schemes. That is ONE's way, except in a search.
  kAsInOne,
  kFloat,
};

/// A float model on its way to a quantized one. Refinement and the searches improve its recipe.
class Quantizer {
 public:
  /// Fails if the model or the options do not allow it.
  Quantizer(const Model& model, QuantizeOptions options, Bench bench);

  /// Whether any activation becomes integers.
  bool needs_calibration() const;
  void calibrate(const Samples& samples, CalibratedWeights weights = CalibratedWeights::kAsInOne);

  /// The float model that calibration runs. `with_ranges` adds what it recorded.
  Model calibrated_model(bool with_ranges) const;

  /// For a candidate in a search: it reports nothing.
  Lowered build(const Recipe& candidate) const;
  /// The result, verified.
  Lowered finish() const;

  const FloatModel& floats() const { return floats_; }
  const Bench& bench() const { return bench_; }
  const std::unordered_map<const Value*, Record>& records() const { return records_; }

  Recipe recipe;

 private:
  void report_range(const Value& value, FloatRange range) const;

  FloatModel floats_;
  RangeMode mode_;
  Bench bench_;
  /// The layers whose weights calibration saw rounded.
  std::unordered_map<const Node*, Precision> rounded_;
  std::unordered_map<const Value*, Record> records_;
};

}  // namespace oned
