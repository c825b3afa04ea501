#pragma once

#include "core/evaluate/scorer.h"

namespace oned {

struct ClassLabels {
  /// For each sample, one class for each row of its output.
  std::vector<int64_t> classes;
  int64_t per_sample = 1;
  /// The place of the output whose last axis has a score for each class.
  size_t output = 0;
  /// A class of the model, plus this, is that of the labels.
  int64_t class_offset = 0;
  int64_t top_k = 1;
};

/// The share of rows whose label is among their `top_k` classes. Of equal scores, the first wins.
std::unique_ptr<Scorer> make_accuracy_scorer(ClassLabels labels);

}  // namespace oned
