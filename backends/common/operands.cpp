#include "backends/common/operands.h"

#include <algorithm>

namespace oned {

static bool has_one_grid(const TensorType& type) {
  const std::vector<int64_t>& zeros = type.quantization.zero_point;
  const auto [min, max] = integer_range(type.dtype);
  return zeros.size() == 1 && min <= zeros[0] && zeros[0] <= max;
}

bool is_quantized_byte(const TensorType& type) {
  return (type.dtype == DType::kInt8 || type.dtype == DType::kUInt8) && has_one_grid(type);
}

bool is_float_or_quantized(const TensorType& type) {
  return is_float_or_byte(type) || (type.dtype == DType::kInt16 && has_one_grid(type));
}

bool is_float_or_byte(const TensorType& type) {
  return type.dtype == DType::kFloat32 || is_quantized_byte(type);
}

Affine affine_of(const TensorType& type) {
  return type.is_quantized() ? type.quantization.affine() : Affine{};
}

float finite_scale(double scale) { return static_cast<float>(std::min(scale, 0x1p60)); }

}  // namespace oned
