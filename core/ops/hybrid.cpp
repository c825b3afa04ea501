#include "core/ops/hybrid.h"

#include "core/ops/integer_math.h"

namespace oned {

bool are_hybrid_weights(const TensorType& weights) {
  constexpr TypeSet kTypes = {DType::kInt8, DType::kUInt8, DType::kInt4};
  const auto is_zero = [](int64_t zero_point) { return zero_point == 0; };
  return kTypes.contains(weights.dtype) &&
         std::ranges::all_of(weights.quantization.zero_point, is_zero);
}

float quantize_row(std::span<const float> row, RowScheme scheme, std::span<int32_t> centred) {
  float min = 0, max = 0;
  for (const float x : row) {
    min = std::min(min, x);
    max = std::max(max, x);
  }
  if (min == max) {
    std::ranges::fill(centred, 0);
    return 1;
  }
  float scale = std::max(-min, max) / 127, inverse = 127 / std::max(-min, max);
  int32_t zero = 0, lowest = -127;
  if (scheme == RowScheme::kAsymmetric) {
    const double step = (double{max} - min) / 255;
    // Anchored at the end of the range that lies nearer to 0.
    const bool from_min = 128 - min / step < 127 + max / step;
    zero = saturate<int8_t>(round_to_int32(from_min ? -128 - min / step : 127 - max / step));
    scale = static_cast<float>(step);
    inverse = 1 / scale;
    lowest = -128;
  }
  for (size_t i = 0; i < row.size(); ++i) {
    centred[i] = std::clamp(round_to_int32(zero + row[i] * inverse), lowest, 127) - zero;
  }
  return scale;
}

}  // namespace oned
