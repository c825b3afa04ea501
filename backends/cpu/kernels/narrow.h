#pragma once

#include "backends/cpu/kernels/reduce.h"

namespace oned::cpu {
namespace {

template <class Isa, int kBits, int kRows>
void dot_some_narrow(const float* x, const std::byte* rows, int64_t depth, float* out) {
  using Floats = typename Isa::Floats;
  const int64_t row_bytes = depth * kBits / 8, count = kBits == 4 ? depth / 2 : depth;
  const Reader<Isa, uint8_t> read_bytes({128, 128});
  const Reader<Isa, int16_t> read_shorts;
  Floats sums[kRows][kChainVectors<Isa>] = {};
  for (int64_t first = 0; first < count; first += kChains) {
#pragma GCC unroll 8
    for (int i = 0; i < kRows * kChainVectors<Isa>; ++i) {
      const int row = i / kChainVectors<Isa>, vec = i % kChainVectors<Isa>;
      const int64_t at = first + vec * Isa::kLanes;
      const auto* bytes = reinterpret_cast<const uint8_t*>(rows) + row * row_bytes;
      const auto add = [&](int64_t index, Floats weights) {
        sums[row][vec] = Isa::fma(load<Floats>(x + index), weights, sums[row][vec]);
      };
      if constexpr (kBits == 4) {
        const typename Isa::Ints pairs = Isa::load_bytes(bytes + at);
        add(at, __builtin_convertvector(pairs << 28 >> 28, Floats));
        add(at + count, __builtin_convertvector(pairs << 24 >> 28, Floats));
      } else if constexpr (kBits == 8) {
        add(at, read_bytes(bytes + at));
      } else {
        add(at, read_shorts(reinterpret_cast<const int16_t*>(bytes) + at));
      }
      // The rows are short, so the CPU would be slow to foresee the next ones.
      if (vec == 0) __builtin_prefetch(bytes + kRows * row_bytes + (kBits == 16 ? 2 * at : at));
    }
  }
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) out[row] = reduce_chains<Reducer::kSum>(sums[row]);
}

template <class Isa, int kBits>
void dot_narrow_rows(const float* x, const std::byte* rows, int64_t depth, int64_t count,
                     float* out) {
  constexpr int kRows = 8 / kChainVectors<Isa>;
  const int64_t row_bytes = depth * kBits / 8;
  int64_t row = 0;
  for (; row + kRows <= count; row += kRows)
    dot_some_narrow<Isa, kBits, kRows>(x, rows + row * row_bytes, depth, out + row);
  for (; row < count; ++row)
    dot_some_narrow<Isa, kBits, 1>(x, rows + row * row_bytes, depth, out + row);
}

}  // namespace
}  // namespace oned::cpu
