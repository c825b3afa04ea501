#pragma once

#include "core/quantize/scheme.h"

namespace oned {

/// Counts of the elements that are not zero, which is exact in every scheme. Whole numbers add up
/// alike in any order.
class Histogram {
 public:
  /// The range is widened to include zero. What lies outside counts at its ends.
  Histogram(FloatRange range, size_t bins);

  FloatRange range() const { return range_; }
  const std::vector<int64_t>& counts() const { return counts_; }
  void add(std::span<const float> elements);
  void add(const Histogram& other);

  /// The range whose grid gives the least squared error, from clipping and rounding together.
  FloatRange best_range(const Scheme& scheme) const;

 private:
  double squared_error(const Grid& grid) const;

  FloatRange range_;
  std::vector<int64_t> counts_;
};

}  // namespace oned
