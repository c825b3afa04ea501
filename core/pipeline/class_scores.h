#pragma once

#include <optional>
#include <vector>

#include "core/ir/tensor.h"

namespace oned {

bool holds_scores(DType type);

/// The number of classes in an output such as [classes], [batch, classes] or [1, classes, 1, 1].
/// None if it has another form, or that size is unknown.
std::optional<int64_t> class_count(const TensorType& output);

struct ClassScore {
  int64_t index;
  /// Dequantized.
  double score;
};

/// The `most` best of each run of `classes` elements. Of equal scores the first class wins, and NaN
/// comes last.
std::vector<std::vector<ClassScore>> best_classes(const TensorView& scores, int64_t classes,
                                                  int64_t most);

}  // namespace oned
