#pragma once

#include "backends/cpu/kernels/vectors.h"

namespace oned::cpu {
namespace {

template <class Isa>
struct FloatProduct {
  using Word = float;
  using Sum = typename Isa::Floats;
  using Out = float;
  static Sum add(Sum sum, Sum a, Sum weights) { return Isa::fma(a, weights, sum); }
};

template <class Isa>
struct Int16Product {
  using Word = int32_t;
  using Sum = typename Isa::Ints;
  using Out = uint8_t;
  static Sum add(Sum sum, Sum a, Sum weights) { return Isa::dot_i16(sum, a, weights); }
};

template <class Isa>
struct ByteProduct : Int16Product<Isa> {
  using Sum = typename Isa::Ints;
  static Sum add(Sum sum, Sum a, Sum weights) { return Isa::dot_u8(sum, a, weights); }
};

template <class Isa>
struct WideProduct : Int16Product<Isa> {
  using Out = int16_t;
  /// A word adds at most 2 * 2^15 * 2^7 to a sum, so this many fit 32 bits.
  static constexpr int64_t kSafeWords = 255;
};

template <class Isa, class Out, class Sum, int kRows, int kVecs>
[[gnu::always_inline]] inline void store_tile(const GemmArgs& args, int64_t first_row,
                                              const Sum (&sums)[kRows][kVecs]) {
  using Floats = typename Isa::Floats;

  constexpr int kLanes = Isa::kLanes;
  // Copied, since the compiler must assume that a store of bytes changes `args`.
  const ptrdiff_t stride = args.out_stride;
  const int64_t last_lanes = args.columns - (kVecs - 1) * kLanes;
  const float *residual = args.residual, *scale = args.scale, *offset = args.offset;
  if (sizeof(Out) == 1 && scale == nullptr) {
    auto* raw = reinterpret_cast<int32_t*>(args.out) + first_row * stride;
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kVecs; ++i) {
      store(raw + i / kVecs * stride + i % kVecs * kLanes, sums[i / kVecs][i % kVecs]);
    }
    return;
  }
  Out* out = reinterpret_cast<Out*>(args.out);
  const Writer<Isa, Out> write(args.clamp);
  const auto store_all = [&](int64_t lanes_at_end) __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
      for (int vec = 0; vec < kVecs; ++vec) {
        const ptrdiff_t at = (first_row + row) * stride + vec * kLanes;
        const int64_t lanes = vec == kVecs - 1 ? lanes_at_end : kLanes;
        Floats value = __builtin_convertvector(sums[row][vec], Floats);
        if constexpr (kIsQuantized<Out>) {
          value = value * load<Floats>(scale + vec * kLanes) + load<Floats>(offset + vec * kLanes);
        } else if (residual != nullptr) {
          value += Reader<Isa, float>()(residual + at, lanes);
        }
        write(out + at, value, lanes);
      }
    }
  };
  if (last_lanes == kLanes) {
    store_all(kLanes);
  } else {
    store_all(last_lanes);
  }
}

/// Adds the products of the rows' bytes from `at` to `end`, and steps over their weights. The
/// unrolling keeps the sums in registers.
template <class Product, class Sum, int kRows, int kVecs>
[[gnu::always_inline]] inline void add_products(Sum (&sums)[kRows][kVecs],
                                                const std::byte* const (&rows)[kRows], ptrdiff_t at,
                                                ptrdiff_t end, const std::byte*& weights) {
  do {
    Sum column[kVecs];
#pragma GCC unroll 4
    for (int vec = 0; vec < kVecs; ++vec) column[vec] = load<Sum>(weights + vec * sizeof(Sum));
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      const Sum a = splat<Sum>(load<typename Product::Word>(rows[row] + at));
#pragma GCC unroll 4
      for (int vec = 0; vec < kVecs; ++vec) {
        sums[row][vec] = Product::add(sums[row][vec], a, column[vec]);
      }
    }
    weights += sizeof column;
  } while ((at += 4) != end);
}

/// Computes `kRows` rows of a panel.
template <class Isa, class Product, int kRows, int kVecs>
void gemm_tile(const GemmArgs& args, int64_t first_row) {
  using Sum = typename Product::Sum;
  Sum sums[kRows][kVecs];
  const std::byte* rows[kRows];
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
    rows[row] = args.a + args.row_offsets[first_row + row];
#pragma GCC unroll 4
    for (int vec = 0; vec < kVecs; ++vec) {
      sums[row][vec] = load<Sum>(static_cast<const std::byte*>(args.start) + vec * sizeof(Sum));
    }
  }
  const std::byte* weights = args.weights;
  int64_t segment = 0;
  do {
    const ptrdiff_t at = args.segment_offsets[segment];
    add_products<Product>(sums, rows, at, at + args.segment_words * 4, weights);
  } while (++segment != args.segments);
  store_tile<Isa, typename Product::Out>(args, first_row, sums);
}

/// The same for int16. Before a sum could overflow, it moves on to a total in floats.
template <class Isa, class Product, int kRows, int kVecs>
void wide_tile(const GemmArgs& args, int64_t first_row) {
  using Floats = typename Isa::Floats;
  const std::byte* rows[kRows];
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) rows[row] = args.a + args.row_offsets[first_row + row];
  Floats totals[kRows][kVecs] = {};
  const std::byte* weights = args.weights;
  for (int plane = args.planes; plane > 0; --plane) {
    const float factor = plane > 1 ? kPlaneStep : 1;
    for (int64_t segment = 0, done = 0; segment < args.segments;) {
      typename Product::Sum sums[kRows][kVecs];
#pragma GCC unroll 32
      for (int i = 0; i < kRows * kVecs; ++i) sums[i / kVecs][i % kVecs] = typename Product::Sum{};
      int64_t room = Product::kSafeWords;
      do {
        const int64_t words = smaller(room, args.segment_words - done);
        const ptrdiff_t at = args.segment_offsets[segment] + done * 4;
        add_products<Product>(sums, rows, at, at + words * 4, weights);
        room -= words;
        done += words;
        if (done == args.segment_words) done = 0, ++segment;
      } while (room > 0 && segment < args.segments);
#pragma GCC unroll 32
      for (int i = 0; i < kRows * kVecs; ++i) {
        Floats& total = totals[i / kVecs][i % kVecs];
        total = Isa::fma(__builtin_convertvector(sums[i / kVecs][i % kVecs], Floats),
                         splat<Floats>(factor), total);
      }
      asm("" : "+m"(totals));  // Else they compete with the sums for registers.
    }
  }
  store_tile<Isa, int16_t>(args, first_row, totals);
}

template <class Isa, class Product, int kMaxRows, int kVecs>
void gemm_rows(const GemmArgs& args, int64_t first_row, int64_t rows) {
  if constexpr (sizeof(typename Product::Out) == 2) {
    if (rows == kMaxRows) return wide_tile<Isa, Product, kMaxRows, kVecs>(args, first_row);
  } else {
    if (rows == kMaxRows) return gemm_tile<Isa, Product, kMaxRows, kVecs>(args, first_row);
  }
  if constexpr (kMaxRows > 1) gemm_rows<Isa, Product, kMaxRows - 1, kVecs>(args, first_row, rows);
}

template <class Isa, class Product, int kRows, int kVecs>
void gemm_panel(const GemmArgs& args) {
  for (int64_t row = 0; row < args.rows;) {
    // The last two tiles share their rows evenly: one of few rows would wait on its own sums.
    const int64_t left = args.rows - row;
    const int64_t rows = left >= 2 * kRows ? kRows : left > kRows ? (left + 1) / 2 : left;
    gemm_rows<Isa, Product, kRows, kVecs>(args, row, rows);
    row += rows;
  }
}

template <class Isa, class Product, int kVecs>
constexpr GemmKernels::Panel panel_kernel() {
  // Each row takes a pointer register. Beside the sums, the vector registers hold a row of
  // weights, a broadcast, and for integers a product.
  constexpr int kSpare = kIsQuantized<typename Product::Out> ? 2 : 1;
  constexpr int kRows = smaller(8, (Isa::kRegisters - kVecs - kSpare) / kVecs);
  return {kRows, gemm_panel<Isa, Product, kRows, kVecs>};
}

template <class Isa, class Product>
constexpr GemmKernels gemm_kernels() {
  return {{panel_kernel<Isa, Product, 1>(), panel_kernel<Isa, Product, 2>(),
           panel_kernel<Isa, Product, 3>(), panel_kernel<Isa, Product, 4>()},
          Isa::kBestVectors};
}

template <class Isa>
void widen_bytes(const std::byte* in, std::byte* out, int64_t count, Decoding decoding) {
  const auto* __restrict from = reinterpret_cast<const uint8_t*>(in);
  auto* __restrict to = reinterpret_cast<int16_t*>(out);
  const auto flip = static_cast<uint8_t>(decoding.flip);
  const auto zero = static_cast<int16_t>(decoding.zero);
  for (int64_t i = 0; i < count; ++i) to[i] = static_cast<int16_t>((from[i] ^ flip) - zero);
}

template <class Isa>
void flip_bytes(const std::byte* __restrict in, std::byte* __restrict out, int64_t count,
                Decoding decoding) {
  const auto* from = reinterpret_cast<const uint8_t*>(in);
  auto* to = reinterpret_cast<uint8_t*>(out);
  for (int64_t i = 0; i < count; ++i) to[i] = from[i] ^ static_cast<uint8_t>(decoding.flip);
}

}  // namespace
}  // namespace oned::cpu
