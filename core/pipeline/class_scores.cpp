#include "core/pipeline/class_scores.h"

#include <algorithm>
#include <cmath>

#include "core/ops/elements.h"

namespace oned {

bool holds_scores(DType type) { return (kFloatTypes | kIntegerTypes).contains(type); }

std::optional<int64_t> class_count(const TensorType& output) {
  std::vector<Dim> sizes(output.shape.begin(), output.shape.end());
  if (sizes.size() > 1) sizes.erase(sizes.begin());
  std::erase_if(sizes, [](const Dim& dim) { return dim.is(1); });
  if (!holds_scores(output.dtype) || sizes.size() != 1 || sizes[0].value_or(0) == 0) return {};
  return sizes[0].value();
}

std::vector<std::vector<ClassScore>> best_classes(const TensorView& scores, int64_t classes,
                                                  int64_t most) {
  const auto rank = [](const ClassScore& it) {
    const bool is_nan = std::isnan(it.score);
    return std::tuple(is_nan, is_nan ? 0 : -it.score, it.index);
  };
  const bool is_quantized = scores.type().is_quantized();
  std::vector<std::vector<ClassScore>> rows;
  std::vector<ClassScore> all(classes);
  for (int64_t first = 0, count = scores.elements(); first < count; first += classes) {
    for (int64_t i = 0; i < classes; ++i) {
      all[i] = {i, is_quantized ? real_at(scores, first + i) : number_at(scores, first + i)};
    }
    const auto end = all.begin() + std::min(most, classes);
    std::ranges::partial_sort(all, end, {}, rank);
    rows.emplace_back(all.begin(), end);
  }
  return rows;
}

}  // namespace oned
