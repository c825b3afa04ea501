#pragma once

#include <memory>
#include <vector>

#include "backends/common/layer.h"
#include "backends/cpu/kernels/table.h"
#include "backends/cpu/tiling.h"

namespace oned::cpu {

/// How a GEMM's 32-bit words hold elements. Each value is an element's size.
enum class Format { kFloat32 = 4, kInt16 = 2, kBytes = 1 };

/// The left side of a product, in the layer's format: see GemmArgs.
struct Rows {
  const std::byte* first;
  const ptrdiff_t* offsets;
  int64_t count;
  const ptrdiff_t* segment_offsets;
};

/// Where a product goes: rows `stride` elements apart.
struct Target {
  std::byte* first;
  int64_t stride;
  Clamp clamp;
  const float* residual = nullptr;
  /// Integer sums stay int32. Each row then needs room for a vector past its end.
  bool is_raw = false;
};

/// A layer's weights and epilogue, laid out for the GEMM microkernels.
struct PackedLayer {
  /// Output channels of one group that one microkernel call computes.
  struct Panel {
    int64_t first_column;
    int64_t columns;
    int64_t group;
    int vectors;
    int64_t weights_offset;
  };

  PackedLayer(const Layer& layer, const KernelTable& table, WeightCache& cache);

  int64_t element_size() const { return static_cast<int64_t>(format); }

  Range all_panels() const { return {0, std::ssize(panels)}; }
  void multiply(const Rows& rows, Range some_panels, const Target& target) const;
  /// Writes a panel's integer sums as int32, in whole vectors, to rows `stride` apart.
  void multiply_raw(const Rows& rows, const Panel& panel, int32_t* sums, int64_t stride) const;
  /// Brings `count` of the layer's bytes into its format.
  void convert(const std::byte* from, std::byte* to, int64_t count, Decoding decoding) const {
    (format == Format::kInt16 ? table.widen_bytes : table.flip_bytes)(from, to, count, decoding);
  }

  const KernelTable& table;
  Format format;
  /// Of the layer's input elements, and of its output's. Hybrid layers count as bytes.
  int64_t stored_size;
  /// As GemmArgs has them.
  int planes;
  /// From the input channels of one group to the next's.
  int64_t group_bytes;
  const GemmKernels* kernels;
  /// Taps whose inputs lie one after another form one segment.
  int64_t taps_per_segment;
  int64_t segments;
  int64_t segment_words;
  std::vector<Panel> panels;
  std::shared_ptr<const Buffer> weights;
  /// By output channel, as GemmArgs describes them.
  Buffer start;
  Buffer scale;
  Buffer offset;
  /// Each channel's sum of weights, where the input keeps its zero point. A hybrid layer's `offset`
  /// is the bias.
  std::shared_ptr<const Buffer> weight_sums;

 private:
  GemmArgs arguments(const Rows& rows, const Panel& panel) const;
};

/// A weight's part in one of `planes` planes.
inline int32_t plane_part(int32_t weight, int plane, int planes) {
  if (planes == 1) return weight;
  const int32_t high = (weight + kPlaneStep / 2) >> 8;
  return plane == 0 ? high : weight - high * kPlaneStep;
}

/// Whether no integer sum of the layer can leave 32 bits.
bool sums_fit(const Layer& layer);

}  // namespace oned::cpu
