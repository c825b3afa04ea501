#pragma once

#include "backends/cpu/kernels/vectors.h"

namespace oned::cpu {
namespace {

template <Reducer kReducer>
constexpr float kNeutral = kReducer == Reducer::kSum ? 0 : -__builtin_inff();

/// As in the reference kernels, a maximum skips NaN.
template <class Isa, Reducer kReducer>
typename Isa::Floats reduce(typename Isa::Floats so_far, typename Isa::Floats x) {
  return kReducer == Reducer::kSum ? so_far + x : Isa::max(x, so_far);
}

template <class Isa, Reducer kReducer>
float reduce_lanes(typename Isa::Floats vector, int64_t lanes = Isa::kLanes) {
  float result = kNeutral<kReducer>;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    const float x = vector[lane];
    result = kReducer == Reducer::kSum ? result + x : x > result ? x : result;
  }
  return result;
}

/// `value(index, lanes)` reduced over `count` elements.
template <class Isa, Reducer kReducer, class Value>
[[gnu::always_inline]] inline float reduce_all(int64_t count, const Value& value) {
  using Floats = typename Isa::Floats;
  typename Isa::Ints lane_numbers;
  for (int lane = 0; lane < Isa::kLanes; ++lane) lane_numbers[lane] = lane;
  const Floats neutral = splat<Floats>(kNeutral<kReducer>);
  Floats result = neutral;
  for_each_vector<Isa>(count, [&](int64_t i, int64_t lanes) __attribute__((always_inline)) {
    const Floats x = value(i, lanes);
    const bool is_whole = lanes == Isa::kLanes;
    result = reduce<Isa, kReducer>(result, is_whole                                     ? x
                                           : lane_numbers < static_cast<int32_t>(lanes) ? x
                                                                                        : neutral);
  });
  return reduce_lanes<Isa, kReducer>(result);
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
    const auto compute = [&](int64_t channel, int64_t lanes) __attribute__((always_inline)) {
      Floats result = neutral;
      for (int64_t row = 0; row < args.rows; ++row) {
        // Rows apart: their chains overlap, and long sums lose less.
        const Element* first = in + row * args.row_stride + channel;
        Floats part = neutral;
        for (int64_t column = 0; column < args.columns; ++column) {
          part = reduce<Isa, kReducer>(part, read(first + column * args.column_stride, lanes));
        }
        result = reduce<Isa, kReducer>(result, part);
      }
      write(out + channel, result * args.scale + args.offset, lanes);
    };
    for_each_vector<Isa>(args.channels, compute);
  }
}

template <class Isa, class Element>
void reduce_window(const WindowArgs& args) {
  if (args.reducer == Reducer::kSum) return reduce_windows<Isa, Element, Reducer::kSum>(args);
  reduce_windows<Isa, Element, Reducer::kMax>(args);
}

template <class Isa, class Element>
void reduce_run(const WindowArgs& args) {
  const Reader<Isa, Element> read(args.decoding);
  const Writer<Isa, Element> write(args.clamp);
  for (int64_t run = 0; run < args.count; ++run) {
    const auto* in = reinterpret_cast<const Element*>(args.in) + run * args.in_step;
    const auto value = [&](int64_t i, int64_t lanes) { return read(in + i, lanes); };
    const float result = args.reducer == Reducer::kSum
                             ? reduce_all<Isa, Reducer::kSum>(args.columns, value)
                             : reduce_all<Isa, Reducer::kMax>(args.columns, value);
    write(reinterpret_cast<Element*>(args.out) + run * args.out_step,
          splat<typename Isa::Floats>(result * args.scale + args.offset), 1);
  }
}

}  // namespace
}  // namespace oned::cpu
