#pragma once

#include "backends/cpu/kernels/vectors.h"

namespace oned::cpu {
namespace {

template <Reducer kReducer>
constexpr float kNeutral = kReducer == Reducer::kSum   ? 0
                           : kReducer == Reducer::kMax ? -__builtin_inff()
                                                       : __builtin_inff();

/// As in the reference kernels, a maximum or minimum skips NaN.
template <Reducer kReducer, class T>
T reduce(T so_far, T x) {
  if constexpr (kReducer == Reducer::kSum) return so_far + x;
  if constexpr (kReducer == Reducer::kMax) return x > so_far ? x : so_far;
  if constexpr (kReducer == Reducer::kMin) return x < so_far ? x : so_far;
}

/// Folds halves onto each other.
template <Reducer kReducer, class Vector>
[[gnu::always_inline]] inline float reduce_lanes(Vector x) {
  if constexpr (sizeof x == 16 * sizeof(float)) {
    return reduce_lanes<kReducer>(
        reduce<kReducer>(__builtin_shufflevector(x, x, 0, 1, 2, 3, 4, 5, 6, 7),
                         __builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15)));
  } else if constexpr (sizeof x == 8 * sizeof(float)) {
    return reduce_lanes<kReducer>(reduce<kReducer>(__builtin_shufflevector(x, x, 0, 1, 2, 3),
                                                   __builtin_shufflevector(x, x, 4, 5, 6, 7)));
  } else {
    const Vector pairs = reduce<kReducer>(x, __builtin_shufflevector(x, x, 2, 3, 2, 3));
    return reduce<kReducer, float>(pairs[0], pairs[1]);
  }
}

/// A run is reduced in this many interleaved chains, whatever the width of a vector, so that all
/// instruction sets round alike.
constexpr int kChains = 16;
template <class Isa>
constexpr int kChainVectors = kChains / Isa::kLanes;

/// Calls `body(vector, index, lanes)` for each vector of the chains in turn. In the last round,
/// `lanes` may be anything down to 0.
template <class Isa, class Body>
[[gnu::always_inline]] inline void for_each_link(int64_t count, const Body& body) {
  int64_t index = 0;
  for (; index + kChains <= count; index += kChains) {
#pragma GCC unroll 4
    for (int vec = 0; vec < kChainVectors<Isa>; ++vec) {
      body(vec, index + vec * Isa::kLanes, Isa::kLanes);
    }
  }
  if (index == count) return;
#pragma GCC unroll 4
  for (int vec = 0; vec < kChainVectors<Isa>; ++vec) {
    const int64_t first = smaller(index + vec * Isa::kLanes, count);
    body(vec, first, smaller<int64_t>(count - first, Isa::kLanes));
  }
}

template <Reducer kReducer, class Vector, int kCount>
[[gnu::always_inline]] inline float reduce_chains(const Vector (&x)[kCount]) {
  if constexpr (kCount == 4) {
    return reduce_lanes<kReducer>(
        reduce<kReducer>(reduce<kReducer>(x[0], x[2]), reduce<kReducer>(x[1], x[3])));
  } else if constexpr (kCount == 2) {
    return reduce_lanes<kReducer>(reduce<kReducer>(x[0], x[1]));
  } else {
    return reduce_lanes<kReducer>(x[0]);
  }
}

/// `value(index, lanes)` reduced over `count` elements.
template <class Isa, Reducer kReducer, class Value>
[[gnu::always_inline]] inline float reduce_all(int64_t count, const Value& value) {
  using Floats = typename Isa::Floats;
  typename Isa::Ints lane_numbers;
  for (int lane = 0; lane < Isa::kLanes; ++lane) lane_numbers[lane] = lane;
  const Floats neutral = splat<Floats>(kNeutral<kReducer>);
  Floats chains[kChainVectors<Isa>];
  for (Floats& chain : chains) chain = neutral;
  for_each_link<Isa>(count, [&](int vec, int64_t i, int64_t lanes) __attribute__((always_inline)) {
    if (lanes == 0) return;
    Floats x = value(i, lanes);
    if (lanes < Isa::kLanes) x = lane_numbers < static_cast<int32_t>(lanes) ? x : neutral;
    chains[vec] = reduce<kReducer>(chains[vec], x);
  });
  return reduce_chains<kReducer>(chains);
}

template <class Isa, class Element, Reducer kReducer>
void reduce_windows(const WindowArgs& shared) {
  using Floats = typename Isa::Floats;
  const WindowArgs args = shared;  // Else each store might change it.
  const Reader<Isa, Element> read(args.decoding);
  const Writer<Isa, Element> write(args.clamp);
  const Floats neutral = splat<Floats>(kNeutral<kReducer>);
  for (int64_t pixel = 0; pixel < args.count; ++pixel) {
    const auto* in = reinterpret_cast<const Element*>(args.in) + pixel * args.in_step;
    auto* out = reinterpret_cast<Element*>(args.out) + pixel * args.out_step;
    // Several vectors at a time share the loops, and do not wait for each other.
    const auto compute = [&]<int kVecs>(int64_t channel,
                                        int64_t lanes) __attribute__((always_inline)) {
      Floats results[kVecs], parts[kVecs];
      for (Floats& result : results) result = neutral;
      for (int64_t row = 0; row < args.rows; ++row) {
        // Rows apart, since long sums then lose less.
        const Element* at = in + row * args.row_stride + channel;
        for (Floats& part : parts) part = neutral;
        for (int64_t column = 0; column < args.columns; ++column, at += args.column_stride) {
          for (int vec = 0; vec < kVecs; ++vec)
            parts[vec] = reduce<kReducer>(parts[vec], read(at + vec * Isa::kLanes, lanes));
        }
        for (int vec = 0; vec < kVecs; ++vec)
          results[vec] = reduce<kReducer>(results[vec], parts[vec]);
      }
      for (int vec = 0; vec < kVecs; ++vec)
        write(out + channel + vec * Isa::kLanes, results[vec] * args.scale + args.offset, lanes);
    };
    int64_t channel = 0;
    for (; channel + 4 * Isa::kLanes <= args.channels; channel += 4 * Isa::kLanes)
      compute.template operator()<4>(channel, Isa::kLanes);
    for (; channel + 2 * Isa::kLanes <= args.channels; channel += 2 * Isa::kLanes)
      compute.template operator()<2>(channel, Isa::kLanes);
    for (; channel < args.channels; channel += Isa::kLanes)
      compute.template operator()<1>(channel, args.channels - channel);
  }
}

/// Compares bytes as they are, a whole vector of them at a time. The channels fill at least one.
template <class Isa>
void largest_bytes(const WindowArgs& shared) {
  using Bytes = typename Isa::Bytes;
  const WindowArgs args = shared;
  const auto flip = static_cast<uint8_t>(args.decoding.flip);
  const Bytes lowest = splat<Bytes>(static_cast<uint8_t>(static_cast<int>(args.clamp.min) ^ flip));
  const Bytes highest = splat<Bytes>(static_cast<uint8_t>(static_cast<int>(args.clamp.max) ^ flip));
  for (int64_t pixel = 0; pixel < args.count; ++pixel) {
    for (int64_t next = 0; next < args.channels; next += sizeof(Bytes)) {
      const int64_t channel = smaller<int64_t>(next, args.channels - sizeof(Bytes));
      const std::byte* in = args.in + pixel * args.in_step + channel;
      Bytes result = lowest;
      for (int64_t row = 0; row < args.rows; ++row, in += args.row_stride) {
        for (int64_t column = 0; column < args.columns; ++column)
          result =
              reduce<Reducer::kMax>(result, load<Bytes>(in + column * args.column_stride) ^ flip);
      }
      store(args.out + pixel * args.out_step + channel,
            reduce<Reducer::kMin>(result, highest) ^ flip);
    }
  }
}

template <class Isa, class Element>
void reduce_window(const WindowArgs& args) {
  if (sizeof(Element) == 1 && args.reducer == Reducer::kMax && args.channels >= 4 * Isa::kLanes &&
      args.scale == 1 && args.offset + args.decoding.flip == args.decoding.zero) {
    return largest_bytes<Isa>(args);
  }
  if (args.reducer == Reducer::kSum) return reduce_windows<Isa, Element, Reducer::kSum>(args);
  if (args.reducer == Reducer::kMax) return reduce_windows<Isa, Element, Reducer::kMax>(args);
  reduce_windows<Isa, Element, Reducer::kMin>(args);
}

template <class Isa, class Element>
void reduce_run(const WindowArgs& args) {
  const Reader<Isa, Element> read(args.decoding);
  const Writer<Isa, Element> write(args.clamp);
  for (int64_t run = 0; run < args.count; ++run) {
    const auto* in = reinterpret_cast<const Element*>(args.in) + run * args.in_step;
    const auto value = [&](int64_t i, int64_t lanes) { return read(in + i, lanes); };
    const float result =
        args.reducer == Reducer::kSum   ? reduce_all<Isa, Reducer::kSum>(args.columns, value)
        : args.reducer == Reducer::kMax ? reduce_all<Isa, Reducer::kMax>(args.columns, value)
                                        : reduce_all<Isa, Reducer::kMin>(args.columns, value);
    write(reinterpret_cast<Element*>(args.out) + run * args.out_step,
          splat<typename Isa::Floats>(result * args.scale + args.offset), 1);
  }
}

template <class Isa, int kRows>
void dot_some_rows(const float* x, const float* rows, int64_t depth, float* out) {
  const Reader<Isa, float> read;
  typename Isa::Floats sums[kRows][kChainVectors<Isa>] = {};
  for_each_link<Isa>(depth, [&](int vec, int64_t i, int64_t lanes) __attribute__((always_inline)) {
    const auto factor = read(x + i, lanes);
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      sums[row][vec] = Isa::fma(factor, read(rows + row * depth + i, lanes), sums[row][vec]);
    }
  });
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) out[row] = reduce_chains<Reducer::kSum>(sums[row]);
}

template <class Isa>
void dot_rows(const float* x, const float* rows, int64_t depth, int64_t count, float* out) {
  constexpr int kRows = 8 / kChainVectors<Isa>;
  int64_t row = 0;
  for (; row + kRows <= count; row += kRows) {
    dot_some_rows<Isa, kRows>(x, rows + row * depth, depth, out + row);
  }
  for (; row < count; ++row) dot_some_rows<Isa, 1>(x, rows + row * depth, depth, out + row);
}

}  // namespace
}  // namespace oned::cpu
