#include "core/ops/hybrid.h"

#include "core/ops/integer_math.h"

namespace oned {

bool are_hybrid_weights(const TensorType& weights) {
  constexpr TypeSet kTypes = {DType::kInt8, DType::kUInt8, DType::kInt4};
  const auto is_zero = [](int64_t zero_point) { return zero_point == 0; };
  return kTypes.contains(weights.dtype) &&
         std::ranges::all_of(weights.quantization.zero_point, is_zero);
}

RowGrid RowGrid::of(float min, float max, RowScheme scheme) {
  if (min == max) return {};
  if (scheme == RowScheme::kSymmetric)
    return {std::max(-min, max) / 127, 127 / std::max(-min, max)};
  const double step = (double{max} - min) / 255;
  // Anchored at the end of the range that lies nearer to 0.
  const bool from_min = 128 - min / step < 127 + max / step;
  const auto scale = static_cast<float>(step);
  return {scale, 1 / scale,
          saturate<int8_t>(round_to_int32(from_min ? -128 - min / step : 127 - max / step)), -128};
}

float quantize_row(std::span<const float> row, RowScheme scheme, std::span<int32_t> centred) {
  float min = 0, max = 0;
  for (const float x : row) {
    min = std::min(min, x);
    max = std::max(max, x);
  }
  const auto [scale, inverse, zero, lowest] = RowGrid::of(min, max, scheme);
  for (size_t i = 0; i < row.size(); ++i) {
    centred[i] = std::clamp(round_to_int32(zero + row[i] * inverse), lowest, 127) - zero;
  }
  return scale;
}

}  // namespace oned
