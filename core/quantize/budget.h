#pragma once

#include "core/quantize/quantizer.h"

namespace oned {

/// What a quantized model must reach on samples that calibration has not seen. Each holds for each
/// output.
struct Budget {
  /// Of each sample.
  std::optional<double> min_cosine;
  std::optional<double> min_top1_match;
  /// Of `score`, from the float model's.
  std::optional<double> max_drop;
  std::function<double(const SampleOutputs&)> score;
  /// To choose from, the narrowest first.
  std::vector<Precision> precisions;
  /// The operators whose precision the user has set, by name.
  std::unordered_set<std::string> pinned;
};

/// Gives the recipe the mix that is cheapest by a static estimate of time and size, among those
/// that meet the budget on `held_out`. Fails a check, saying how near it came, if none does.
void meet_budget(Quantizer& quantizer, const Budget& budget, const Samples& calibration,
                 const Samples& held_out);

}  // namespace oned
