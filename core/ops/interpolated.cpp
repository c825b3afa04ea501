#include "core/ops/interpolated.h"

#include <functional>

#include "core/ops/integer_math.h"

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

}  // namespace oned
