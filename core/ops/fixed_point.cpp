#include "core/ops/fixed_point.h"

#include <iterator>

#include "core/ops/integer_math.h"

namespace oned {
namespace {

constexpr int kBits = 15;
constexpr int32_t kOne = INT16_MAX;

/// For x in [-1/4, 0), by the Taylor series around -1/8.
int32_t exp_near_zero(int32_t x) {
  constexpr int32_t kExpOfCentre = 28918, kThird = 10923;
  const int32_t d = x + (1 << (kBits - 3));
  const int32_t d2 = fixed_product(d, d), d3 = fixed_product(d2, d), d4 = fixed_product(d2, d2);
  const int64_t rest = rounding_shift(fixed_product(rounding_shift(d4, 2) + d3, kThird) + d2, 1);
  return saturate<int16_t>(kExpOfCentre + fixed_product(kExpOfCentre, d + rest));
}

/// For x < 0. Each bit of its whole quarters contributes a factor.
int32_t exp_of_negative(int32_t x, int integer_bits) {
  constexpr int32_t kFactors[] = {25520, 19875, 12055, 4435, 600, 11, 0};  // exp(-2^(i - 2))
  const int quarter_bits = kBits - integer_bits - 2;
  const int32_t quarter = 1 << quarter_bits, rest = (x & (quarter - 1)) - quarter;
  const int32_t quarters = (rest - x) >> quarter_bits;
  if (quarters >> std::size(kFactors) != 0) return 0;
  int32_t result = exp_near_zero(rest * (1 << integer_bits));
  for (size_t bit = 0; bit < std::size(kFactors); ++bit) {
    if ((quarters >> bit & 1) != 0) result = fixed_product(result, kFactors[bit]);
  }
  return result;
}

constexpr int32_t kOneWithTwoIntegerBits = 1 << (kBits - 2);

/// 2 / (1 + x) with two integer bits, for x in [0, 1], by three of Newton's steps.
int32_t two_over_one_plus(int32_t x) {
  const int32_t half = (x + kOne + 1) / 2;
  int32_t guess = 23130 + fixed_product(half, -15420);  // 48/17 - 32/17 * half
  for (int step = 0; step < 3; ++step) {
    guess += 4 * fixed_product(guess, kOneWithTwoIntegerBits - fixed_product(half, guess));
  }
  return guess;
}

}  // namespace

int16_t fixed_product(int32_t a, int32_t b) {
  return saturate<int16_t>((a * b + (1 << (kBits - 1))) >> kBits);
}

int16_t fixed_logistic(int16_t x, int integer_bits) {
  if (x == 0) return 1 << (kBits - 1);
  const int16_t y =
      saturate<int16_t>(2 * two_over_one_plus(exp_of_negative(-std::abs(x), integer_bits)));
  return x > 0 ? y : kOne - y;
}

int16_t fixed_tanh(int16_t x, int integer_bits) {
  if (x == 0) return 0;
  const int32_t exp_of_twice = exp_of_negative(-std::abs(x), integer_bits + 1);
  const int16_t y =
      saturate<int16_t>(4 * (two_over_one_plus(exp_of_twice) - kOneWithTwoIntegerBits));
  return x > 0 ? y : -y;
}

}  // namespace oned
