#include "core/ops/integer_math.h"

#include <bit>

namespace oned {

Multiplier::Multiplier(double real) {
  // Past 2^30 every input but 0 saturates anyway.
  mantissa_ = std::llround(std::frexp(std::min(real, 0x1p29), &exponent_) * 0x1p31);
  if (mantissa_ == int64_t{1} << 31) {
    mantissa_ /= 2;
    ++exponent_;
  }
  if (exponent_ < -31) mantissa_ = exponent_ = 0;
}

int32_t Multiplier::operator()(int32_t x) const {
  const int64_t shifted = saturate<int32_t>(int64_t{x} << std::max(exponent_, 0));
  const int64_t high = (shifted * mantissa_ + (int64_t{1} << 30)) >> 31;
  return saturate<int32_t>(rounding_shift(high, std::max(-exponent_, 0)));
}

int32_t Multiplier::apply_wide(int64_t x) const {
  constexpr int64_t kLimit = int64_t{1} << 47;
  const int64_t short_mantissa = std::min<int64_t>((mantissa_ + (1 << 15)) >> 16, 32767);
  const int64_t product = std::clamp(x, -kLimit, kLimit) * short_mantissa;
  const int shift = 15 - exponent_;
  if (shift <= 0) return saturate<int32_t>(int64_t{saturate<int32_t>(product)} << -shift);
  return saturate<int32_t>((product + (int64_t{1} << (shift - 1))) >> shift);
}

Multiplier Multiplier::divided_by(int64_t count) const {
  const int whole_bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) - 1;
  const int shift = std::min({whole_bits, 32, 31 + exponent_});
  Multiplier mean = *this;
  mean.mantissa_ = (mantissa_ << shift) / count;
  mean.exponent_ -= shift;
  return mean;
}

int64_t wrap_to(DType type, uint64_t bits) {
  int64_t value = 0;
  visit_integer(type, [&]<class T>(T) { value = +static_cast<T>(bits); });
  return value;
}

int64_t divide_toward_zero(int64_t dividend, int64_t divisor) {
  require(divisor != 0, "division by zero");
  return divisor == -1 ? static_cast<int64_t>(-static_cast<uint64_t>(dividend))
                       : dividend / divisor;
}

std::optional<int> exact_log2(float scale) {
  const float exponent = std::log2(scale), nearest = std::round(exponent);
  if (!(std::abs(exponent - nearest) < 1e-3F)) return std::nullopt;
  return static_cast<int>(nearest);
}

bool is_narrow_integer(DType type) {
  return type == DType::kInt8 || type == DType::kUInt8 || type == DType::kInt16;
}

void needs_per_tensor_quantization(Inference& io, const TensorType& type) {
  const Quantization& q = type.quantization;
  io.supported_if(q.scale.size() == 1, "an ", type.dtype, " activation needs one scale, but has ",
                  q.scale.size());
  if (q.scale.size() != 1 || !is_integer(type.dtype)) return;
  io.supported_if(q.scale[0] > 0 && std::isfinite(q.scale[0]), "scale ", q.scale[0],
                  " is not a positive number");
  const auto [min, max] = integer_range(type.dtype);
  io.supported_if(min <= q.zero_point[0] && q.zero_point[0] <= max, "zero point ", q.zero_point[0],
                  " is outside the range of ", type.dtype);
}

void supports_float_or_quantized(Inference& io, int i) {
  io.supports_types(i, kFloatOrQuantized);
  if (!is_narrow_integer(io.type(i))) return;
  needs_per_tensor_quantization(io, io.input(i));
  needs_per_tensor_quantization(io, io.declared(0));
}

}  // namespace oned
