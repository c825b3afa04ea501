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
struct LeanProduct : Int16Product<Isa> {
  using Sum = typename Isa::Ints;
  static Sum widen(const std::byte* from) { return Isa::load_signed_pairs(from); }
};

template <class Product>
constexpr bool kIsLean = requires { &Product::widen; };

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

/// Calls `body(row's start, vector's first column, sum)` for a tile of rows that lie `stride`
/// apart.
template <class Isa, class Element, class Sum, int kRows, int kVecs, class Body>
[[gnu::always_inline]] inline void for_each_sum(const Sum (&sums)[kRows][kVecs],
                                                const GemmArgs& args, int64_t first_row,
                                                const Body& body) {
  const ptrdiff_t stride = args.out_stride;
  Element* out = reinterpret_cast<Element*>(args.out) + first_row * stride;
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row, out += stride) {
    asm("" : "+r"(out));  // Else all the addresses are worked out first, and spilled.
#pragma GCC unroll 4
    for (int vec = 0; vec < kVecs; ++vec) body(out + vec * Isa::kLanes, vec, sums[row][vec]);
  }
}

template <class Isa, class Floats, int kRows, int kVecs>
[[gnu::always_inline]] inline void add_residual(Floats (&sums)[kRows][kVecs], Residual residual,
                                                int64_t first_row) {
  const auto add = [&](bool is_whole) __attribute__((always_inline)) {
    const float* added = residual.first + first_row * residual.stride;
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row, added += residual.stride) {
      asm("" : "+r"(added));
#pragma GCC unroll 4
      for (int column = 0; column < kVecs * Isa::kLanes; column += Isa::kLanes) {
        const int64_t lanes = smaller<int64_t>(residual.columns - column, Isa::kLanes);
        sums[row][column / Isa::kLanes] +=
            is_whole ? load<Floats>(added + column)
                     : Reader<Isa, float>().part(added + column, lanes < 0 ? 0 : lanes);
      }
    }
  };
  residual.columns >= kVecs* Isa::kLanes ? add(true) : add(false);
}

template <class Isa, class Out, class Sum, int kRows, int kVecs>
[[gnu::always_inline]] inline void store_tile(const GemmArgs& args, int64_t first_row,
                                              Sum (&sums)[kRows][kVecs]) {
  using Floats = typename Isa::Floats;
  if (sizeof(Out) != 2 && args.scale == nullptr) {
    return for_each_sum<Isa, int32_t>(sums, args, first_row,
                                      [](int32_t* to, int, Sum sum) { store(to, sum); });
  }
  if constexpr (!kIsQuantized<Out>) {
    if (args.residual.first != nullptr) add_residual<Isa>(sums, args.residual, first_row);
    clamp_all<Isa, kRows * kVecs>(args.clamp,
                                  [&](int i) -> Sum& { return sums[i / kVecs][i % kVecs]; });
  }
  // Copied, since the compiler must assume that a store of bytes changes `args`.
  const float *scale = args.scale, *offset = args.offset;
  const auto finish = [=](int vec, Sum sum) __attribute__((always_inline)) {
    const Floats value = __builtin_convertvector(sum, Floats);
    if constexpr (!kIsQuantized<Out>) return value;
    return value * load<Floats>(scale + vec * Isa::kLanes) +
           load<Floats>(offset + vec * Isa::kLanes);
  };
  const Writer<Isa, Out, kIsQuantized<Out>> write(args.clamp);
  if (sizeof(Out) == 1 && args.decoded_zero != nullptr) {
    const Floats zero = splat<Floats>(*args.decoded_zero + kRounder);
    return for_each_sum<Isa, float>(
        sums, args, first_row, [&](float* to, int vec, Sum sum) __attribute__((always_inline)) {
          store(to, bits_as<Floats>(write.encode(finish(vec, sum))) - zero);
        });
  }
  const int64_t last_lanes = args.columns - (kVecs - 1) * Isa::kLanes;
  const auto store_all = [&](bool is_whole) __attribute__((always_inline)) {
    for_each_sum<Isa, Out>(
        sums, args, first_row, [&](Out* to, int vec, Sum sum) __attribute__((always_inline)) {
          is_whole || vec < kVecs - 1 ? write(to, finish(vec, sum))
                                      : write.part(to, finish(vec, sum), last_lanes);
        });
  };
  !kHasMasks<Isa>&& last_lanes == Isa::kLanes ? store_all(true) : store_all(false);
}

/// Walks through GemmArgs::upcoming, a step with each word of each tile.
struct Lookahead {
  const std::byte* next;
  int64_t step;

  /// Fetched at each step. A line that is passed over costs far more than one fetched twice.
  static constexpr int64_t lines(size_t word_bytes) { return word_bytes > 128 ? 2 : 1; }
};

/// Adds the products of the rows' bytes from `at` to `end`, and steps over their weights. The
/// unrolling keeps the sums in registers.
template <class Product, class Sum, int kRows, int kVecs>
[[gnu::always_inline]] inline void add_products(Sum (&sums)[kRows][kVecs],
                                                const std::byte* const (&rows)[kRows], ptrdiff_t at,
                                                ptrdiff_t end, const std::byte*& weights,
                                                Lookahead& ahead) {
  constexpr size_t kVectorBytes = sizeof(Sum) / (kIsLean<Product> ? 2 : 1);
  do {
    Sum column[kVecs];
#pragma GCC unroll 4
    for (int vec = 0; vec < kVecs; ++vec) {
      if constexpr (kIsLean<Product>) {
        column[vec] = Product::widen(weights + vec * kVectorBytes);
      } else {
        column[vec] = load<Sum>(weights + vec * kVectorBytes);
      }
    }
    __builtin_prefetch(ahead.next, 0, 2);
    if (Lookahead::lines(sizeof column) > 1) __builtin_prefetch(ahead.next + 64, 0, 2);
    ahead.next += ahead.step;
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      const Sum a = splat<Sum>(load<typename Product::Word>(rows[row] + at));
#pragma GCC unroll 4
      for (int vec = 0; vec < kVecs; ++vec) {
        sums[row][vec] = Product::add(sums[row][vec], a, column[vec]);
      }
    }
    weights += kVecs * kVectorBytes;
  } while ((at += 4) != end);
}

/// Fetches a tile's places in a tensor of floats.
template <int kRows, int kColumns>
[[gnu::always_inline]] inline void fetch_tile(const void* first, ptrdiff_t stride,
                                              int64_t first_row) {
  const float* start = static_cast<const float*>(first) + first_row * stride;
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row, start += stride) {
    asm("" : "+r"(start));
#pragma GCC unroll 4
    for (int at = 0; at < kColumns; at += 16) __builtin_prefetch(start + at);
  }
}

/// Computes `kRows` rows of a panel.
template <class Isa, class Product, int kRows, int kVecs>
void gemm_tile(const GemmArgs& args, int64_t first_row, Lookahead ahead) {
  using Sum = typename Product::Sum;
  if (!kIsQuantized<typename Product::Out> && args.out_is_cold) {
    fetch_tile<kRows, kVecs * Isa::kLanes>(args.out, args.out_stride, first_row);
    if (args.residual.first != nullptr && args.residual.first != static_cast<void*>(args.out))
      fetch_tile<kRows, kVecs * Isa::kLanes>(args.residual.first, args.residual.stride, first_row);
  }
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
    add_products<Product>(sums, rows, at, at + args.segment_words * 4, weights, ahead);
  } while (++segment != args.segments);
  store_tile<Isa, typename Product::Out>(args, first_row, sums);
}

/// The same for int16. Before a sum could overflow, it moves on to a total in floats.
template <class Isa, class Product, int kRows, int kVecs>
void wide_tile(const GemmArgs& args, int64_t first_row, Lookahead ahead) {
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
        add_products<Product>(sums, rows, at, at + words * 4, weights, ahead);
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
void gemm_rows(const GemmArgs& args, int64_t first_row, int64_t rows, Lookahead ahead) {
  if constexpr (sizeof(typename Product::Out) == 2) {
    if (rows == kMaxRows) return wide_tile<Isa, Product, kMaxRows, kVecs>(args, first_row, ahead);
  } else {
    if (rows == kMaxRows) return gemm_tile<Isa, Product, kMaxRows, kVecs>(args, first_row, ahead);
  }
  if constexpr (kMaxRows > 1)
    gemm_rows<Isa, Product, kMaxRows - 1, kVecs>(args, first_row, rows, ahead);
}

template <class Isa, class Product, int kRows, int kVecs>
void gemm_panel(const GemmArgs& args) {
  const int64_t words = args.planes * args.segments * args.segment_words;
  Lookahead ahead = {args.weights, 0};
  if (args.upcoming_bytes > 0) {
    const int64_t steps = (args.rows + kRows - 1) / kRows * words;
    constexpr int64_t kMost = 64 * Lookahead::lines(kVecs * sizeof(typename Product::Sum));
    ahead = {args.upcoming, smaller((args.upcoming_bytes + steps - 1) / steps, kMost)};
  }
  for (int64_t row = 0; row < args.rows; ahead.next += ahead.step * words) {
    // The last two tiles share their rows evenly: one of few rows would wait on its own sums.
    const int64_t left = args.rows - row;
    const int64_t rows = left >= 2 * kRows ? kRows : left > kRows ? (left + 1) / 2 : left;
    gemm_rows<Isa, Product, kRows, kVecs>(args, row, rows, ahead);
    row += rows;
  }
}

template <class Isa, class Product, int kVecs>
constexpr GemmKernels::Panel panel_kernel() {
  // Each row takes a pointer register. Beside the sums, the vector registers hold a row of
  // weights, a broadcast, and for integers a product.
  constexpr int kSpare = kIsQuantized<typename Product::Out> ? 2 : 1;
  constexpr int kRows =
      smaller(kIsLean<Product> ? kMaxLeanRows : 8, (Isa::kRegisters - kVecs - kSpare) / kVecs);
  return {kRows, gemm_panel<Isa, Product, kRows, kVecs>};
}

template <class Isa, class Product>
constexpr GemmKernels gemm_kernels() {
  return {{panel_kernel<Isa, Product, 1>(), panel_kernel<Isa, Product, 2>(),
           panel_kernel<Isa, Product, 3>(), panel_kernel<Isa, Product, 4>()},
          Isa::kBestVectors,
          kIsLean<Product> ? 2 : 4};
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
