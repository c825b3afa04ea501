#pragma once

#include <cmath>
#include <cstring>
#include <span>

#include "core/quantize/grid.h"

namespace oned {

/// The smallest and the largest element. Both are NaN if any is, and min > max if there is none.
/// Calibration sees every activation through this, so it works on vectors.
inline FloatRange extremes(std::span<const float> elements) {
  using Floats = float __attribute__((vector_size(16)));
  using Flags = int32_t __attribute__((vector_size(16)));
  constexpr size_t kLanes = 4, kChains = 4;
  Floats lows[kChains], highs[kChains];
  std::ranges::fill(lows, Floats{} + INFINITY);
  std::ranges::fill(highs, Floats{} - INFINITY);
  Flags unordered{};
  for (; elements.size() >= kLanes * kChains; elements = elements.subspan(kLanes * kChains)) {
#pragma GCC unroll 4
    for (size_t chain = 0; chain < kChains; ++chain) {
      Floats x;
      std::memcpy(&x, &elements[chain * kLanes], sizeof x);
      lows[chain] = lows[chain] < x ? lows[chain] : x;
      highs[chain] = highs[chain] > x ? highs[chain] : x;
      unordered |= x != x;  // NOLINT(misc-redundant-expression): the test for NaN.
    }
  }
  FloatRange range{INFINITY, -INFINITY};
  bool has_nan = false;
  for (size_t lane = 0; lane < kLanes; ++lane) {
    for (size_t chain = 0; chain < kChains; ++chain) {
      range = hull(range, {lows[chain][lane], highs[chain][lane]});
    }
    has_nan = has_nan || unordered[lane] != 0;
  }
  for (const float x : elements) {
    range = hull(range, {x, x});
    has_nan = has_nan || std::isnan(x);
  }
  return has_nan ? FloatRange{NAN, NAN} : range;
}

}  // namespace oned
