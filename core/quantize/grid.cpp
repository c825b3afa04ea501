#include "core/quantize/grid.h"

namespace oned {

Grid Grid::asymmetric(FloatRange range, DType type, double min_scale) {
  const IntegerRange integers = integer_range(type);
  const double low = std::min(range.min, 0.0F), high = std::max(range.max, 0.0F);
  const auto steps = static_cast<double>(integers.max - integers.min);
  const double scale = std::max((high - low) / steps, min_scale);
  const double steps_to_zero = std::round(-low / scale);
  const auto zero_point = static_cast<int32_t>(integers.min + std::llround(steps_to_zero));
  return {{static_cast<float>(scale), zero_point},
          integers,
          static_cast<float>(-steps_to_zero * scale),
          integers.min};
}

Grid Grid::symmetric(FloatRange range, DType type, double min_scale) {
  const int64_t limit = integer_range(type).max;
  const double reach = std::max({-range.min, range.max, 0.0F});
  const double scale = std::max(reach / static_cast<double>(limit), min_scale);
  return {{static_cast<float>(scale), 0}, {-limit, limit}, 0, 0};
}

Grid Grid::of(Affine affine, DType type) {
  return {affine, integer_range(type), 0, affine.zero_point};
}

}  // namespace oned
