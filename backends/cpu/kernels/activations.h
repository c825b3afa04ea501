#pragma once

#include "backends/cpu/kernels/vectors.h"

// Functions of float vectors, each within a few units in the last place. NaN stays NaN.

namespace oned::cpu {
namespace {

/// e^y as `power * (1 + rest())`, where y is `kSign * x` and lies from -87 to 88.
template <class Isa, int kSign = 1>
struct Exponential {
  using Floats = typename Isa::Floats;
  Floats power;

  [[gnu::always_inline]] explicit Exponential(Floats x) {
    const auto all = [](float value) { return splat<Floats>(value); };
    // x = kSign * n ln 2 + r. The constant rounds n, and leaves n + 127 in the low bits.
    const Floats biased = Isa::fma(x, all(kSign * 0x1.715476p0F), all(kRounder + 127));
    const Floats n = biased - (kRounder + 127);
    r_ = Isa::fma(n, all(kSign * -0x1.7f7d1cp-20F), Isa::fma(n, all(kSign * -0x1.62e4p-1F), x));
    // A fit to (e^r - 1) / r for |r| <= ln 2 / 2, with the least largest error.
    constexpr float kTerms[] = {0.00836658571F * kSign, 0.0416662805F, 0.166665435F * kSign, 0.5F,
                                kSign};
    series_ = all(0.00139464531F);
    for (const float term : kTerms) series_ = Isa::fma(series_, r_, all(term));
    power = bits_as<Floats>(bits_as<typename Isa::Words>(biased) << 23);
  }
  Floats rest() const { return series_ * r_; }
  Floats whole() const { return Isa::fma(series_, r_, splat<Floats>(1.0F)); }

 private:
  Floats r_;
  Floats series_;
};

template <class Isa>
struct Math {
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;

  static Floats all(float value) { return splat<Floats>(value); }
  static Floats abs(Floats x) { return bits_as<Floats>(bits_as<Ints>(x) & INT32_MAX); }
  static Floats with_sign_of(Floats x, Floats magnitude) {
    return bits_as<Floats>((bits_as<Ints>(x) & INT32_MIN) | bits_as<Ints>(abs(magnitude)));
  }
  static Floats sqrt(Floats x) {
    for (int lane = 0; lane < Isa::kLanes; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
    return x;
  }

  /// For x <= 0. It is 0 where it would not be a normal float.
  static Floats exp_of_negative(Floats x) {
    const Exponential<Isa> e(x);
    return x < -87.0F ? Floats{} : e.whole() * e.power;
  }
  /// e^x - 1 for x <= 0.
  static Floats expm1_of_negative(Floats x) {
    const Exponential<Isa> e(Isa::max(all(-20), x));
    return Isa::fma(e.rest(), e.power, e.power - 1);
  }
  /// The square of e^(x / 2), which underflows and overflows where it should.
  static Floats exp(Floats x) {
    const Exponential<Isa> e(Isa::min(all(60), Isa::max(all(-60), x * 0.5F)));
    return Isa::fma(e.rest(), e.rest() + 2, all(1)) * e.power * e.power;
  }
  /// At 89 the power is infinite, and the result 0.
  static Floats logistic(Floats x) {
    const Exponential<Isa, -1> e(Isa::min(all(30), Isa::max(all(-89), x)));
    return 1 / Isa::fma(e.whole(), e.power, all(1));
  }
  static Floats tanh(Floats x) {
    const Floats m = expm1_of_negative(-2 * abs(x));
    return with_sign_of(x, m / (m + 2));
  }
  /// By formula 26.2.17 of Abramowitz and Stegun for the normal distribution's tail, within 8e-8.
  static Floats gelu(Floats x) {
    const Floats t = 1 / Isa::fma(abs(x), all(0.2316419F), all(1));
    Floats series = all(1.330274429F);
    constexpr float kTerms[] = {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F};
    for (const float term : kTerms) series = Isa::fma(series, t, all(term));
    const Floats tail = series * t * exp_of_negative(x * x * -0.5F) * 0.3989422804F;
    return x * (x < 0 ? tail : 1 - tail);
  }
  static Floats gelu_by_tanh(Floats x) {
    return x * logistic(x * Isa::fma(x * x, all(0.0713548163F), all(1.5957691216F)));
  }
  static Floats hard_swish(Floats x) {
    return x * Isa::min(all(6), Isa::max(all(0), x + 3)) * (1.0F / 6);
  }
};

template <class Isa, class Function>
[[gnu::noinline, gnu::flatten]] void map_floats(const UnaryArgs& shared, Function function) {
  const UnaryArgs args = shared;  // Else each store might change it.
  const Reader<Isa, float> read;
  const PlainWriter<Isa> write;
  for (int64_t row = 0, at = 0; row < args.rows; ++row, at += args.stride) {
    for_each_vector<Isa>(args.count, [&](int64_t i, int64_t lanes) __attribute__((always_inline)) {
      write(args.out + at + i, function(read(args.in + at + i, lanes)), lanes);
    });
  }
}

template <class Isa>
void unary(const UnaryArgs& args) {
  using M = Math<Isa>;
  using Floats = typename Isa::Floats;
  const auto map = [&](auto function) { map_floats<Isa>(args, function); };
  switch (args.op) {
    case UnaryOp::kAbs:
      return map([](Floats x) { return M::abs(x); });
    case UnaryOp::kElu:
      return map([](Floats x) { return x < 0 ? M::expm1_of_negative(x) : x; });
    case UnaryOp::kExp:
      return map([](Floats x) { return M::exp(x); });
    case UnaryOp::kGelu:
      return map([](Floats x) { return M::gelu(x); });
    case UnaryOp::kGeluByTanh:
      return map([](Floats x) { return M::gelu_by_tanh(x); });
    case UnaryOp::kHardSwish:
      return map([](Floats x) { return M::hard_swish(x); });
    case UnaryOp::kLeakyRelu:
      return map([slope = args.slope](Floats x) { return x > 0 ? x : x * slope; });
    case UnaryOp::kLogistic:
      return map([](Floats x) { return M::logistic(x); });
    case UnaryOp::kNeg:
      return map([](Floats x) { return -x; });
    case UnaryOp::kRsqrt:
      return map([](Floats x) { return 1 / M::sqrt(x); });
    case UnaryOp::kSqrt:
      return map([](Floats x) { return M::sqrt(x); });
    case UnaryOp::kSquare:
      return map([](Floats x) { return x * x; });
    case UnaryOp::kSwish:
      return map([](Floats x) { return x * M::logistic(x); });
    case UnaryOp::kTanh:
      return map([](Floats x) { return M::tanh(x); });
  }
}

template <class Isa>
[[gnu::flatten]] void lstm_cells(const LstmArgs& shared) {
  using M = Math<Isa>;
  const LstmArgs args = shared;
  const Reader<Isa, float> read;
  const PlainWriter<Isa> write;
  for_each_vector<Isa>(args.units, [&](int64_t i, int64_t lanes) {
    const auto gate = [&](int index) { return read(args.gates + index * args.units + i, lanes); };
    auto cell =
        M::logistic(gate(1)) * read(args.cell + i, lanes) + M::logistic(gate(0)) * M::tanh(gate(2));
    cell = Isa::min(M::all(args.cell_clip.max), Isa::max(M::all(args.cell_clip.min), cell));
    write(args.cell + i, cell, lanes);
    write(args.hidden + i, M::logistic(gate(3)) * M::tanh(cell), lanes);
  });
}

}  // namespace
}  // namespace oned::cpu
