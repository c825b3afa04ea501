#pragma once

#include <cstddef>
#include <cstdint>

namespace oned::cpu {

/// Writes `rows` by `columns` words of 32 bits, each row from a column of the source. Strides are
/// in bytes.
void transpose_words(const void* from, int64_t from_stride, void* to, int64_t to_stride,
                     int64_t rows, int64_t columns);

/// Lays out `columns` columns of a matrix as a GEMM's panel that is `width` floats wide. Strides
/// are in elements.
void pack_panel(const float* from, int64_t depth, int64_t depth_stride, int64_t columns,
                int64_t column_stride, float* panel, int64_t width);

}  // namespace oned::cpu
