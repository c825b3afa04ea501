#pragma once

#include "backends/cpu/packed_layer.h"
#include "backends/cpu/tiling.h"

namespace oned::cpu {

/// The input that some consecutive output rows of a layer read, as the GEMM needs it: with its
/// padding written out, and in the GEMM's format. Floats without padding are read where they lie.
class Band {
 public:
  Band(const Layer& layer, Format format, const KernelTable& table);

  /// Between pixels and between rows.
  int64_t pixel_bytes() const { return pixel_bytes_; }
  int64_t row_bytes() const { return width_ * pixel_bytes_; }
  size_t scratch_bytes(int64_t output_rows) const;

  /// Returns where the window of the first output starts.
  const std::byte* stage(const std::byte* input, int64_t image, Range output_rows,
                         std::byte* scratch) const;

 private:
  int64_t input_rows(int64_t output_rows) const {
    return (output_rows - 1) * window_.rows.stride + window_.rows.extent();
  }
  void convert(const std::byte* from, std::byte* to, int64_t pixels) const;
  void pad(std::byte* to, int64_t pixels) const;

  Window window_;
  Format format_;
  const KernelTable& table_;
  Decoding decoding_;
  int64_t channels_;
  int64_t pixel_bytes_;
  int64_t input_pixel_bytes_;
  /// In pixels, padding included.
  int64_t width_;
  bool is_copied_;
};

}  // namespace oned::cpu
