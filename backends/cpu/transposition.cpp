#include "backends/cpu/transposition.h"

#include <algorithm>
#include <cstring>

namespace oned::cpu {
namespace {

using Four = uint32_t __attribute__((vector_size(16)));

/// With three columns, each row's store reaches a word into the next.
template <int kColumns>
void transpose_square(const std::byte* from, int64_t from_stride, std::byte* to,
                      int64_t to_stride) {
  const auto in = [&](int row) {
    Four x;
    std::memcpy(&x, from + row % kColumns * from_stride, sizeof x);
    return x;
  };
  const auto out = [&](int row, Four x) { std::memcpy(to + row * to_stride, &x, sizeof x); };
  const auto low = [](Four a, Four b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
  const auto high = [](Four a, Four b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
  const Four a = low(in(0), in(2)), b = low(in(1), in(3));
  const Four c = high(in(0), in(2)), d = high(in(1), in(3));
  out(0, low(a, b));
  out(1, high(a, b));
  out(2, low(c, d));
  out(3, high(c, d));
}

void copy_words(const std::byte* from, int64_t from_stride, std::byte* to, int64_t to_stride,
                int64_t count) {
#pragma GCC unroll 4
  for (; count > 0; --count, from += from_stride, to += to_stride) std::memcpy(to, from, 4);
}

}  // namespace

void transpose_words(const void* from, int64_t from_stride, void* to, int64_t to_stride,
                     int64_t rows, int64_t columns) {
  const auto source = [&](int64_t y, int64_t x) {
    return static_cast<const std::byte*>(from) + x * from_stride + y * 4;
  };
  const auto target = [&](int64_t y, int64_t x) {
    return static_cast<std::byte*>(to) + y * to_stride + x * 4;
  };
  int64_t first = 0;
  // An image whose colours lay in planes.
  for (; columns == 3 && to_stride == 12 && first + 4 < rows; first += 4)
    transpose_square<3>(source(first, 0), from_stride, target(first, 0), 12);
  const int64_t whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
  // The rows of a band stay in the first cache until they are full.
  const int64_t band = columns < 16 ? 256 : 16;
  for (int64_t top = first; top < rows; top += band) {
    const int64_t bottom = std::min(top + band, rows);
    for (int64_t x = 0; x < whole_columns; x += 4) {
      for (int64_t y = top; y < std::min(bottom, whole_rows); y += 4)
        transpose_square<4>(source(y, x), from_stride, target(y, x), to_stride);
    }
    for (int64_t x = whole_columns; x < columns; ++x)
      copy_words(source(top, x), 4, target(top, x), to_stride, bottom - top);
  }
  for (int64_t y = whole_rows; y < rows; ++y)
    copy_words(source(y, 0), from_stride, target(y, 0), 4, whole_columns);
}

void pack_panel(const float* from, int64_t depth, int64_t depth_stride, int64_t columns,
                int64_t column_stride, float* panel, int64_t width) {
  if (columns < width) std::fill_n(panel, depth * width, 0);
  if (depth_stride == 1)
    return transpose_words(from, column_stride * 4, panel, width * 4, depth, columns);
  for (int64_t k = 0; k < depth; ++k, from += depth_stride, panel += width) {
    if (column_stride == 1) {
      std::copy_n(from, columns, panel);
    } else {
      for (int64_t i = 0; i < columns; ++i) panel[i] = from[i * column_stride];
    }
  }
}

}  // namespace oned::cpu
