#include "core/ops/interpolated.h"

#include <bit>
#include <functional>

namespace oned {

Interpolated::Interpolated(float (*function)(float), Affine from, Affine to) {
  const float first = dequantize(INT16_MIN, from);
  const float step = (dequantize(INT16_MAX, from) - first) / kLines;
  const float lowest = dequantize(INT16_MIN, to), highest = dequantize(INT16_MAX, to);
  const auto in_steps = [&](float x) {
    const float y = function(x);
    return (std::isinf(y) ? std::clamp(y, lowest, highest) : y) * (65536 / (highest - lowest));
  };
  for (int i = 0; i <= kLines; ++i) {
    const float x = first + static_cast<float>(i) * step;
    float sample = std::round(in_steps(x));
    if (i < kLines) {  // Shares the error between the line's end and its middle.
      const float next = in_steps(first + static_cast<float>(i + 1) * step);
      const float error = std::round((sample + next) / 2) - std::round(in_steps(x + step / 2));
      sample -= std::round(error / 2);
    }
    samples_[i] = saturate<int16_t>(int64_t{round_to_int32(sample)} + to.zero_point);
  }
}

int16_t Interpolated::operator()(int16_t q) const {
  const int16_t* line = samples_ + kLines / 2 + (q >> kLineBits);
  const int along = q & ((1 << kLineBits) - 1);
  return line[0] + (((line[1] - line[0]) * along + (1 << (kLineBits - 1))) >> kLineBits);
}

void map_interpolated(const Evaluation& io, float (*function)(float)) {
  const Interpolated table(function, io.input(0).affine(), io.output().affine());
  std::ranges::transform(io.input(0).as<int16_t>(), io.output().as<int16_t>().begin(),
                         std::cref(table));
}

constexpr Affine kUnit = {2.F / 65535, 0};

std::optional<TabulatedSoftmax> TabulatedSoftmax::of(const TensorType& input,
                                                     const TensorType& output, float beta) {
  if (input.dtype != DType::kInt16 || output.dtype != DType::kInt16 ||
      output.quantization.affine() != Affine{0x1p-15F, 0} || !(beta > 0)) {
    return std::nullopt;
  }
  return TabulatedSoftmax(input.quantization.affine().scale * beta / (10.0 / 65535));
}

int16_t TabulatedSoftmax::power(int32_t steps) const {
  static const Interpolated kExp(expf, {10.F / 65535, INT16_MAX}, kUnit);
  return kExp(saturate<int16_t>(int64_t{to_table_(-steps)} + INT16_MAX));
}

void TabulatedSoftmax::normalize(std::span<int16_t> powers) {
  static const Interpolated kReciprocal([](float x) { return 1 / (1 + x); },
                                        {1.F / 65535, INT16_MIN}, kUnit);
  uint64_t sum = 0;
  for (const int16_t power : powers) sum += power;
  const int width = static_cast<int>(std::bit_width(sum));
  const int64_t mantissa = rounding_shift(static_cast<int64_t>(sum) << 17, width);  // 2^16 is 1.
  const int64_t reciprocal = kReciprocal(saturate<int16_t>(mantissa - 65536 + INT16_MIN));
  for (int16_t& share : powers) {
    share = saturate<int16_t>(rounding_shift(share * reciprocal, width - 1));
  }
}

}  // namespace oned
