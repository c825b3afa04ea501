#pragma once

#include <vector>

#include "backends/cpu/packed_layer.h"

namespace oned::cpu {

/// The input that some consecutive output rows of a layer read, as the GEMM needs it: with its
/// padding written out, and in the GEMM's format. Floats and int16 without padding are read
/// where they lie, if they fill whole words.
class Band {
 public:
  /// For up to `output_rows` at a time. `packed` must outlive it.
  Band(const Layer& layer, const PackedLayer& packed, int64_t output_rows);

  /// A multiple of a cache line.
  size_t scratch_bytes() const { return scratch_bytes_; }

  /// The image's rows that these output rows read.
  Range input_rows(Range output_rows) const;

  /// `inputs` is the first of those rows. An output pixel is a row of the product.
  Rows stage(const std::byte* inputs, Range output_rows, Decoding decoding,
             std::byte* scratch) const;

 private:
  int64_t extent(int64_t output_rows) const {
    return (output_rows - 1) * window_.rows.stride + window_.rows.extent();
  }

  const PackedLayer& packed_;
  Window window_;
  int64_t channels_;
  int64_t pixel_bytes_;
  /// In pixels, padding included.
  int64_t width_;
  bool is_copied_;
  size_t scratch_bytes_;
  std::vector<ptrdiff_t> pixel_offsets_;
  std::vector<ptrdiff_t> segment_offsets_;
};

bool fits_bands(const Layer& layer);
bool is_pointwise(const Layer& layer);

/// A pointwise layer becomes one pixel wide, so that bands may end anywhere. Unless each image is
/// quantized by itself, it also becomes one image.
Layer flattened(Layer layer);

/// Output rows that fill whole microkernel tiles.
int64_t row_unit(const Layer& layer, const PackedLayer& packed);

}  // namespace oned::cpu
