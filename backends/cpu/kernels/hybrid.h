#pragma once

#include "backends/cpu/kernels/activations.h"
#include "backends/cpu/kernels/reduce.h"

// Around the integer product of a layer whose activations are floats.

namespace oned::cpu {
namespace {

template <class Isa>
Clamp range_of(const float* in, int64_t count) {
  const Reader<Isa, float> read;
  typename Isa::Floats least = {}, greatest = {};
  for_each_vector<Isa>(count, [&](int64_t i, int64_t lanes) __attribute__((always_inline)) {
    const auto x = read(in + i, lanes);
    least = Isa::min(x, least);
    greatest = Isa::max(x, greatest);
  });
  return {reduce_lanes<Reducer::kMin>(least), reduce_lanes<Reducer::kMax>(greatest)};
}

template <class Isa>
void quantize_hybrid(const ConvertArgs& shared) {
  using Floats = typename Isa::Floats;
  using M = Math<Isa>;
  const ConvertArgs args = shared;  // Else each store might change it.
  const Reader<Isa, float> read;
  const Writer<Isa, uint8_t> write({0, 255});
  for_each_vector<Isa>(args.count, [&](int64_t i, int64_t lanes) __attribute__((always_inline)) {
    Floats x = read(reinterpret_cast<const float*>(args.in) + i, lanes) * args.scale + args.offset;
    x = Isa::min(Isa::max(x, M::all(args.clamp.min)), M::all(args.clamp.max));
    const auto whole =
        __builtin_convertvector(x + M::with_sign_of(x, M::all(0x1.fffffep-2F)), typename Isa::Ints);
    write(reinterpret_cast<uint8_t*>(args.out) + i, __builtin_convertvector(whole + 128, Floats),
          lanes);
  });
}

template <class Isa>
void finish_hybrid(const HybridArgs& shared) {
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  const HybridArgs args = shared;
  const Writer<Isa, float> write(args.clamp);
  for_each_vector<Isa>(args.columns, [&](int64_t i, int64_t lanes) __attribute__((always_inline)) {
    const Ints weight_sum = load<Ints>(args.weight_sums + i);
    const Floats scale = load<Floats>(args.scale + i), bias = load<Floats>(args.bias + i);
    for (int64_t row = 0; row < args.rows; ++row) {
      const HybridArgs::Grid grid = args.grids[row];
      const Ints sum = load<Ints>(args.sums + row * args.sums_stride + i) - weight_sum * grid.zero;
      write(args.out + row * args.out_stride + i,
            __builtin_convertvector(sum, Floats) * (scale * grid.scale) + bias, lanes);
    }
  });
}

}  // namespace
}  // namespace oned::cpu
