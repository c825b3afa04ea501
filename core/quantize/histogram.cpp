#include "core/quantize/histogram.h"

namespace oned {

Histogram::Histogram(FloatRange range, size_t bins) : range_(hull(range, {0, 0})), counts_(bins) {}

void Histogram::add(std::span<const float> elements) {
  if (range_.min == range_.max) return;
  const auto bins = static_cast<double>(counts_.size());
  const double bins_per_unit = bins / (double{range_.max} - range_.min);
  for (const float x : elements) {
    const double bin = std::min(bins - 1, std::max(0.0, (double{x} - range_.min) * bins_per_unit));
    counts_[static_cast<int64_t>(bin)] += x != 0 ? 1 : 0;
  }
}

void Histogram::add(const Histogram& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus());
}

double Histogram::squared_error(const Grid& grid) const {
  const double width = (double{range_.max} - range_.min) / static_cast<double>(counts_.size());
  double sum = 0;
  for (size_t bin = 0; bin < counts_.size(); ++bin) {
    if (counts_[bin] == 0) continue;
    const auto middle = static_cast<float>(range_.min + (static_cast<double>(bin) + 0.5) * width);
    const double error = grid.nearest(middle) - middle;
    sum += static_cast<double>(counts_[bin]) * error * error;
  }
  return sum;
}

FloatRange Histogram::best_range(const Scheme& scheme) const {
  constexpr int kSteps = 50;
  FloatRange best = range_;
  double least = squared_error(scheme.activation_grid(best));
  for (const auto end : {&FloatRange::max, &FloatRange::min, &FloatRange::max, &FloatRange::min}) {
    for (int step = kSteps; step > 0 && range_.*end != 0; --step) {
      FloatRange candidate = best;
      candidate.*end = range_.*end * static_cast<float>(step) / kSteps;
      const double error = squared_error(scheme.activation_grid(candidate));
      if (error >= least) continue;
      least = error;
      best = candidate;
    }
  }
  return best;
}

}  // namespace oned
