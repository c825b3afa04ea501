#pragma once

#include "backends/cpu/kernels/reduce.h"

namespace oned::cpu {
namespace {

/// e^x for x <= 0, within 2e-7 of it, and 0 where it is not a normal float. NaN stays NaN.
template <class Isa>
typename Isa::Floats exp_of_negative(typename Isa::Floats x) {
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  const auto all = [](float value) { return splat<Floats>(value); };
  // x = n ln 2 + r. The constant rounds n, and leaves n + 127 in the low bits.
  const Floats biased = Isa::fma(x, all(0x1.715476p0F), all(0x1.8p23F + 127));
  const Floats n = biased - (0x1.8p23F + 127);
  const Floats r = Isa::fma(n, all(-0x1.7f7d1cp-20F), Isa::fma(n, all(-0x1.62e4p-1F), x));
  Floats series = all(1.0F / 5040);
  constexpr float kTaylor[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
  for (const float coefficient : kTaylor) series = Isa::fma(series, r, all(coefficient));
  const Floats power = bits_as<Floats>((bits_as<Ints>(biased) & 0xff) << 23);
  return x < -87.0F ? Floats{} : series * power;
}

template <class Isa>
void softmax(const float* in, float* out, int64_t count, float beta) {
  const Reader<Isa, float> read;
  const Writer<Isa, float> write({0, 1});
  const float largest = reduce_all<Isa, Reducer::kMax>(
      count, [&](int64_t i, int64_t lanes) { return read(in + i, lanes); });
  const float sum = reduce_all<Isa, Reducer::kSum>(count, [&](int64_t i, int64_t lanes) {
    const auto power = exp_of_negative<Isa>((read(in + i, lanes) - largest) * beta);
    write(out + i, power, lanes);
    return power;
  });
  const float share = 1 / sum;
  for_each_vector<Isa>(count, [&](int64_t i, int64_t lanes) {
    write(out + i, read(out + i, lanes) * share, lanes);
  });
}

}  // namespace
}  // namespace oned::cpu
