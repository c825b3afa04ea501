#pragma once

#include "backends/cpu/kernels/reduce.h"

// The transforms of Winograd's F(2, 3) and F(4, 3), along one axis and then the other. The points
// are 0, +a, -a, then for F(4, 3) +b and -b, and last infinity.

namespace oned::cpu {
namespace {

template <class Instructions>
struct FloatPoints {
  using Isa = Instructions;
  using Element = float;
  using Point = typename Isa::Floats;
  using Sum = typename Isa::Floats;
  static constexpr float kA = kNearPoint, kB = kFarPoint, kLastFactor = 1;
  static constexpr int kChannels = Isa::kLanes;

  static Point add_times(Point sum, Point x, float factor) {
    return Isa::fma(x, splat<Point>(factor), sum);
  }
  static Point read(const float* from, int64_t count, Decoding /*decoding*/) {
    return Reader<Isa, float>()(from, count);
  }
};

/// Everything wraps around, and still ends exact: a point fits 16 bits, and a sum 26.
template <class Instructions>
struct IntegerPoints {
  using Isa = Instructions;
  using Element = uint8_t;
  using Point = typename Isa::Pairs;
  using Sum = typename Isa::Words;
  /// The weights at infinity are a quarter of their due, so that they fit 16 bits.
  static constexpr int kA = 1, kB = 2, kLastFactor = 4;
  static constexpr int kChannels = 2 * Isa::kLanes;

  [[gnu::always_inline]] static Point add_times(Point sum, Point x, int factor) {
    const Point product = x * static_cast<uint16_t>(factor < 0 ? -factor : factor);
    return factor < 0 ? sum - product : sum + product;
  }
  [[gnu::always_inline]] static Sum add_times(Sum sum, Sum x, int factor) {
    return sum + x * static_cast<uint32_t>(factor);
  }
  [[gnu::always_inline]] static Point read(const uint8_t* from, int64_t count, Decoding decoding) {
    const auto flip = static_cast<uint16_t>(decoding.flip);
    if (count >= kChannels) return Isa::load_byte_pairs(from) ^ flip;
    uint8_t padded[kChannels] = {};
    copy_short<kChannels / 2>(padded, from, count);
    return Isa::load_byte_pairs(padded) ^ flip;
  }
};

template <class Points, class Vector>
[[gnu::always_inline]] inline void spread(Vector (&x)[4]) {
  const Vector second = x[1];
  x[0] -= x[2];
  x[3] -= second;
  x[1] = x[2] + second;
  x[2] = x[2] - second;
}

template <class Points, class Vector>
[[gnu::always_inline]] inline void spread(Vector (&x)[6]) {
  constexpr auto kA = Points::kA, kB = Points::kB, kAa = kA * kA, kBb = kB * kB;
  const Vector even_a = Points::add_times(x[4], x[2], -kBb),
               odd_a = Points::add_times(x[3], x[1], -kBb);
  const Vector even_b = Points::add_times(x[4], x[2], -kAa),
               odd_b = Points::add_times(x[3], x[1], -kAa);
  x[0] = Points::add_times(even_a, Points::add_times(x[2], x[0], -kBb), -kAa);
  x[5] = Points::add_times(Points::add_times(x[5], x[3], -kBb), odd_a, -kAa);
  x[1] = Points::add_times(even_a, odd_a, kA);
  x[2] = Points::add_times(even_a, odd_a, -kA);
  x[3] = Points::add_times(even_b, odd_b, kB);
  x[4] = Points::add_times(even_b, odd_b, -kB);
}

/// The results take the first places.
template <class Points, class Vector>
[[gnu::always_inline]] inline void gather(Vector (&x)[4]) {
  x[0] += x[1] + x[2];
  x[1] = x[1] - x[2] + x[3];
}

template <class Points, class Vector>
[[gnu::always_inline]] inline void gather(Vector (&x)[6]) {
  constexpr auto kA = Points::kA, kB = Points::kB;
  const Vector sum_a = x[1] + x[2], gap_a = x[1] - x[2], sum_b = x[3] + x[4], gap_b = x[3] - x[4];
  x[0] += sum_a + sum_b;
  x[1] = Points::add_times(gap_a * kA, gap_b, kB);
  x[2] = Points::add_times(sum_a * (kA * kA), sum_b, kB * kB);
  x[3] = Points::add_times(Points::add_times(x[5] * Points::kLastFactor, gap_a, kA * kA * kA),
                           gap_b, kB * kB * kB);
}

template <class Points, int kOutputs>
bool to_points(const ToPointsArgs& shared) {
  using Point = typename Points::Point;
  using Element = typename Points::Element;
  constexpr int kSide = kOutputs + 2;
  const ToPointsArgs args = shared;  // Else each store might change it.
  Point excess = {};
  const auto transform = [&](int64_t channel, int64_t count) __attribute__((always_inline)) {
    Point columns[kSide][kSide];
    for (int x = 0; x < kSide; ++x) {
      Point column[kSide];
#pragma GCC unroll 6
      for (int y = 0; y < kSide; ++y) {
        const auto* pixel = reinterpret_cast<const Element*>(args.pixels[y * kSide + x]);
        column[y] = Points::read(pixel + channel, count, args.decoding);
      }
      spread<Points>(column);
#pragma GCC unroll 6
      for (int y = 0; y < kSide; ++y) columns[x][y] = column[y];
    }
    std::byte* to = args.points + channel / Points::kChannels * sizeof(Point);
#pragma GCC unroll 6
    for (int y = 0; y < kSide; ++y) {
      Point row[kSide];
#pragma GCC unroll 6
      for (int x = 0; x < kSide; ++x) row[x] = columns[x][y];
      spread<Points>(row);
      if constexpr (kIsQuantized<Element>) {
        // A constant in all the pixels reaches one point alone.
        if (y == 1) row[1] -= static_cast<uint16_t>((kOutputs == 4 ? 36 : 4) * args.decoding.zero);
      } else if (y < 2 || y == kSide - 1) {
        // Each pixel reaches one of these nine points. A square overflows long before a sum can.
        excess += row[0] * row[0] + (row[1] * row[1] + row[kSide - 1] * row[kSide - 1]);
      }
#pragma GCC unroll 6
      for (int x = 0; x < kSide; ++x, to += args.point_bytes) store(to, row[x]);
    }
    if constexpr (!kIsQuantized<Element>) excess *= 0;
  };
  int64_t channel = 0;
  for (; channel + Points::kChannels <= args.channels; channel += Points::kChannels)
    transform(channel, Points::kChannels);
  if (channel < args.channels) transform(channel, args.channels - channel);
  if constexpr (kIsQuantized<Element>) {
    return true;
  } else {
    return reduce_lanes<Reducer::kSum>(excess) == 0;
  }
}

/// The sum that a GEMM would have had, as a float.
template <class Points, int kOutputs, class Sum>
[[gnu::always_inline]] inline typename Points::Isa::Floats true_sum(Sum sum) {
  using Isa = typename Points::Isa;
  if constexpr (kIsQuantized<typename Points::Element>) {
    // The weights came times 2 * 2, or times 24 * 24, which is 9 * 64.
    constexpr uint32_t kNinth = 0x38E38E39;
    static_assert(kNinth * 9 == 1);
    const auto whole = kOutputs == 2 ? bits_as<typename Isa::Ints>(sum) >> 2
                                     : bits_as<typename Isa::Ints>(sum * kNinth) >> 6;
    return __builtin_convertvector(whole, typename Isa::Floats);
  } else {
    return sum;
  }
}

template <class Points, int kOutputs>
void from_points(const FromPointsArgs& shared) {
  using Isa = typename Points::Isa;
  using Floats = typename Isa::Floats;
  using Sum = typename Points::Sum;
  using Element = typename Points::Element;
  constexpr int kSide = kOutputs + 2;
  const FromPointsArgs args = shared;
  const Writer<Isa, Element> write(args.clamp);
  for_each_vector<Isa>(args.columns, [&](int64_t i, int64_t lanes) __attribute__((always_inline)) {
    Sum rows[kOutputs][kSide];
    for (int x = 0; x < kSide; ++x) {
      Sum column[kSide];
#pragma GCC unroll 6
      for (int y = 0; y < kSide; ++y)
        column[y] = load<Sum>(args.points + (y * kSide + x) * args.point_bytes + i * 4);
      gather<Points>(column);
#pragma GCC unroll 4
      for (int y = 0; y < kOutputs; ++y) rows[y][x] = column[y];
    }
    const Floats offset = load<Floats>(args.offset + i);
    for (int64_t y = 0; y < args.rows; ++y) {
      Sum row[kSide];
#pragma GCC unroll 6
      for (int x = 0; x < kSide; ++x) row[x] = rows[y][x];
      gather<Points>(row);
#pragma GCC unroll 4
      for (int x = 0; x < kOutputs; ++x) {
        if (x >= args.width) break;
        const ptrdiff_t at = y * args.row_stride + x * args.pixel_stride + i;
        Floats value = true_sum<Points, kOutputs>(row[x]);
        if constexpr (kIsQuantized<Element>) value *= load<Floats>(args.scale + i);
        value += offset;
        if (!kIsQuantized<Element> && args.residual != nullptr)
          value += Reader<Isa, float>()(args.residual + at, lanes);
        write(reinterpret_cast<Element*>(args.out) + at, value, lanes);
      }
    }
  });
}

template <class Points, int kOutputs>
constexpr WinogradKernels winograd_kernels() {
  return {to_points<Points, kOutputs>, from_points<Points, kOutputs>};
}

}  // namespace
}  // namespace oned::cpu
