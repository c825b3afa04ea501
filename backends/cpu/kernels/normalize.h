#pragma once

#include "backends/cpu/kernels/activations.h"
#include "backends/cpu/kernels/reduce.h"

namespace oned::cpu {
namespace {

/// Rows that fill little of a vector share them, for their powers.
template <class Isa>
void softmax_of_short_rows(const float* in, float* out, int64_t rows, int64_t length, float beta) {
  for (int64_t row = 0; row < rows * length; row += length) {
    float largest = kNeutral<Reducer::kMax>;
    for (int64_t i = row; i < row + length; ++i) largest = reduce<Reducer::kMax>(largest, in[i]);
    for (int64_t i = row; i < row + length; ++i) out[i] = in[i] - largest;
  }
  map_floats<Isa>({.in = out, .out = out, .count = rows * length},
                  [beta](typename Isa::Floats x) { return Math<Isa>::exp_of_negative(x * beta); });
  for (int64_t row = 0; row < rows * length; row += length) {
    float sum = 0;
    for (int64_t i = row; i < row + length; ++i) sum += out[i];
    for (int64_t i = row; i < row + length; ++i) out[i] /= sum;
  }
}

/// Each pass goes over a few rows, so that none waits for its own reduction.
template <class Isa>
[[gnu::flatten]] void softmax(const float* in, float* out, int64_t rows, int64_t length,
                              float beta) {
  constexpr int64_t kShort = 5, kTogether = 4;
  if (length <= kShort) return softmax_of_short_rows<Isa>(in, out, rows, length, beta);
  const Reader<Isa, float> read;
  const PlainWriter<Isa> write;
  for (; rows > 0; rows -= kTogether, in += kTogether * length, out += kTogether * length) {
    const int64_t count = smaller(rows, kTogether);
    float largest[kTogether], sums[kTogether];
    for (int64_t row = 0, at = 0; row < count; ++row, at += length) {
      largest[row] = reduce_all<Isa, Reducer::kMax>(
          length, [&](int64_t i, int64_t lanes) { return read(in + at + i, lanes); });
    }
    for (int64_t row = 0, at = 0; row < count; ++row, at += length) {
      sums[row] =
          reduce_all<Isa, Reducer::kSum>(length, [&, top = largest[row]](int64_t i, int64_t lanes) {
            const auto power = Math<Isa>::exp_of_negative((read(in + at + i, lanes) - top) * beta);
            write(out + at + i, power, lanes);
            return power;
          });
    }
    for (int64_t row = 0, at = 0; row < count; ++row, at += length) {
      for_each_vector<Isa>(length, [&, share = 1 / sums[row]](int64_t i, int64_t lanes) {
        write(out + at + i, read(out + at + i, lanes) * share, lanes);
      });
    }
  }
}

/// For x >= 0. libm's last bit depends on the CPU that it was built for.
template <class Real>
Real log_of_one_plus(Real x) {
  int halvings = 0;
  for (; x > 0.5 && x < __builtin_inf(); ++halvings) x = (x - 1) / 2;
  const Real s = x / (2 + x);  // The result is 2 atanh(s).
  Real series = 0;
  for (int odd = 15; odd > 0; odd -= 2) series = series * s * s + Real{2} / odd;
  return series * s + halvings * 0.6931471805599453;
}

template <class Isa>
void log_softmax(const float* in, float* out, int64_t count) {
  const Reader<Isa, float> read;
  const PlainWriter<Isa> write;
  const float largest = reduce_all<Isa, Reducer::kMax>(
      count, [&](int64_t i, int64_t lanes) { return read(in + i, lanes); });
  // The largest elements' ones are summed apart, since they would swallow a tiny rest.
  using Floats = typename Isa::Floats;
  const float ones = reduce_all<Isa, Reducer::kSum>(count, [&](int64_t i, int64_t lanes) {
    return read(in + i, lanes) == largest ? splat<Floats>(1.0F) : Floats{};
  });
  const float rest = reduce_all<Isa, Reducer::kSum>(count, [&](int64_t i, int64_t lanes) {
    const Floats below = read(in + i, lanes) - largest;
    return below == 0 ? Floats{} : Math<Isa>::exp_of_negative(below);
  });
  const auto log_sum = static_cast<float>(log_of_one_plus<double>(ones - 1 + rest));
  for_each_vector<Isa>(count, [&](int64_t i, int64_t lanes) {
    write(out + i, read(in + i, lanes) - largest - log_sum, lanes);
  });
}

/// The mean of `term(row)`, summed in blocks: a long sum of floats loses too much.
template <class Floats, class Term>
[[gnu::always_inline]] inline Floats mean_of_rows(int64_t rows, const Term& term) {
  constexpr int64_t kBlock = 128;
  Floats total = {};
  for (int64_t first = 0; first < rows; first += kBlock) {
    Floats part = {};
    for (int64_t row = first; row < smaller(first + kBlock, rows); ++row) part += term(row);
    total += part;
  }
  return total / static_cast<float>(rows);
}

template <class Isa>
[[gnu::flatten]] void normalize_columns(const ColumnNormArgs& shared) {
  using Floats = typename Isa::Floats;
  const ColumnNormArgs args = shared;  // Else each store might change it.
  const Reader<Isa, float> read;
  const Writer<Isa, float> write(args.clamp);
  for_each_vector<Isa>(args.channels, [&](int64_t i, int64_t lanes) {
    const auto x = [&](int64_t row) { return read(args.in + row * args.stride + i, lanes); };
    const Floats mean = mean_of_rows<Floats>(args.rows, x);
    const Floats variance = mean_of_rows<Floats>(
        args.rows, [&](int64_t row) { return (x(row) - mean) * (x(row) - mean); });
    const Floats factor = read(args.gamma + i, lanes) / Math<Isa>::sqrt(variance + args.epsilon);
    const Floats beta = read(args.beta + i, lanes);
    for (int64_t row = 0; row < args.rows; ++row) {
      write(args.out + row * args.stride + i, Isa::fma(x(row) - mean, factor, beta), lanes);
    }
  });
}

template <class Isa>
[[gnu::flatten]] void normalize_rows(const RowNormArgs& shared) {
  using Floats = typename Isa::Floats;
  const RowNormArgs args = shared;
  const Reader<Isa, float> read;
  const Writer<Isa, float> write(args.clamp);
  const float share = 1 / static_cast<float>(args.length);
  for (int64_t row = 0; row < args.rows; ++row) {
    const auto x = [&](int64_t i, int64_t lanes) {
      return read(args.in + row * args.length + i, lanes);
    };
    const float mean = args.centres ? reduce_all<Isa, Reducer::kSum>(args.length, x) * share : 0;
    const float squares = reduce_all<Isa, Reducer::kSum>(
        args.length,
        [&](int64_t i, int64_t lanes) { return (x(i, lanes) - mean) * (x(i, lanes) - mean); });
    const float factor = 1 / __builtin_sqrtf(squares * share + args.epsilon);
    for_each_vector<Isa>(args.length, [&](int64_t i, int64_t lanes) {
      const Floats beta = args.beta != nullptr ? read(args.beta + i, lanes) : Floats{};
      write(args.out + row * args.length + i,
            Isa::fma((x(i, lanes) - mean) * factor, read(args.gamma + i, lanes), beta), lanes);
    });
  }
}

}  // namespace
}  // namespace oned::cpu
