#pragma once

#include <memory>

#include "backends/cpu/band.h"
#include "backends/cpu/fused_layer.h"

namespace oned::cpu {

/// Computes some output rows of a convolution or a fully connected layer, as a matrix product. A
/// row of that is an output pixel, and is read straight from the windows of a band.
class DenseRows {
 public:
  /// For up to `most_rows` at a time.
  DenseRows(FusedLayer fused, std::shared_ptr<const PackedLayer> packed, int64_t most_rows);

  const Layer& layer() const { return fused_.layer; }
  const PackedLayer& packed() const { return *packed_; }
  /// A multiple of a cache line.
  size_t scratch_bytes() const { return band_.scratch_bytes() + gated_bytes_; }
  bool can_decode() const { return layer().kind == Numbers::kBytes && fused_.epilogue.empty(); }
  /// Where the input that these rows read starts, in the claim's first input.
  const std::byte* input_for(const Operands& io, int64_t image, Range rows) const;

  struct Job {
    /// The first input row that the rows read.
    const std::byte* input;
    int64_t image;
    Range rows;
    Range panels;
    /// For the first pixel's first channel of those panels.
    std::byte* output;
    int64_t output_stride;
    /// For can_decode(): whether to store floats, less the zero point, in whole vectors.
    bool decodes = false;
  };
  void run(const Operands& io, const Job& job, std::byte* scratch) const;

 private:
  FusedLayer fused_;
  std::shared_ptr<const PackedLayer> packed_;
  Band band_;
  Decoding decoding_;
  Clamp clamp_;
  float output_zero_;
  size_t gated_bytes_;
};

}  // namespace oned::cpu
