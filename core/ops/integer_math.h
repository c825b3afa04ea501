#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "core/ir/inference.h"

namespace oned {

/// A real factor, applied in fixed point as TFLite's reference kernels do.
class Multiplier {
 public:
  explicit Multiplier(double real);

  /// Rounds twice, as TFLite's default build does. Saturates where that would overflow.
  int32_t operator()(int32_t x) const;
  /// For the sums of int16 models: a 16-bit factor, and one rounding.
  int32_t apply_wide(int64_t x) const;
  /// The factor of a mean over `count` elements.
  Multiplier divided_by(int64_t count) const;

  /// The factor is mantissa() * 2^(exponent() - 31).
  int64_t mantissa() const { return mantissa_; }
  int exponent() const { return exponent_; }

 private:
  int64_t mantissa_ = 0;
  int exponent_ = 0;
};

template <class T>
T saturate(int64_t value) {
  return static_cast<T>(
      std::clamp<int64_t>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

/// The value that an integer type holds once it is given these bits.
int64_t wrap_to(DType type, uint64_t bits);

/// Fails on a divisor of zero. The one quotient that overflows wraps.
int64_t divide_toward_zero(int64_t dividend, int64_t divisor);

/// x / 2^bits, with halves going away from zero.
inline int64_t rounding_shift(int64_t x, int bits) {
  if (bits == 0) return x;
  if (bits > 62) return 0;
  const int64_t magnitude = (std::abs(x) + (int64_t{1} << (bits - 1))) >> bits;
  return x < 0 ? -magnitude : magnitude;
}

/// The exponent of a scale that is a power of two, as nearly as LiteRT demands.
std::optional<int> exact_log2(float scale);

/// Halves go away from zero. Saturates at 32 bits; NaN gives 0.
inline int32_t round_to_int32(double value) {
  if (std::isnan(value)) return 0;
  return static_cast<int32_t>(std::clamp(std::round(value), -0x1p31, 0x1p31 - 1));
}

template <class T>
T quantize(float real, Affine to) {
  return saturate<T>(int64_t{round_to_int32(real / to.scale)} + to.zero_point);
}

inline float dequantize(int64_t q, Affine from) {
  return static_cast<float>(double{from.scale} * static_cast<double>(q - from.zero_point));
}

/// `q` on another scale, unclamped. It may be a mean of quantized values.
inline int64_t rescale(double q, Affine from, Affine to) {
  return int64_t{round_to_int32((q - from.zero_point) * from.scale / to.scale)} + to.zero_point;
}

/// Whether integer kernels treat this type as quantized: int8, uint8 and int16.
bool is_narrow_integer(DType type);

/// States that the kernel needs one positive scale, and a zero point within the type's range.
void needs_per_tensor_quantization(Inference& io, const TensorType& type);

/// States that input `i` and output 0 are float32, or narrow integers quantized per tensor.
void supports_float_or_quantized(Inference& io, int i);

template <class Body>
void visit_narrow_integer(DType type, const Body& body) {
  visit_type<int8_t, uint8_t, int16_t>(type, body);
}

}  // namespace oned
