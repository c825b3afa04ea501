#pragma once

#include <memory>
#include <vector>

#include "backends/common/layer.h"
#include "backends/cpu/kernels/table.h"
#include "backends/cpu/tiling.h"

namespace oned::cpu {

/// The elements of a GEMM's 32-bit words.
enum class Format { kFloat32, kBfloat16, kInt16, kBytes };

Format format_for(const Layer& layer, const KernelTable& table);

/// The left side of a product, in the layer's format: see GemmArgs.
struct Rows {
  const std::byte* first;
  const ptrdiff_t* offsets;
  int64_t count;
  const ptrdiff_t* segment_offsets;
  /// The next rows, if these are to be fetched meanwhile, and not the next weights.
  std::span<const std::byte> upcoming;
};

/// Where a product's first column goes, in rows `stride` elements apart.
struct Target {
  std::byte* first;
  int64_t stride;
  Clamp clamp;
  Residual residual;
  /// Integer sums stay int32. Each row then needs room for a vector past its end.
  bool is_raw = false;
  /// These two are as GemmArgs has them.
  const float* decoded_zero = nullptr;
  bool is_cold = false;
};

/// Output channels of one group that one microkernel call computes.
struct Panel {
  int64_t first_column;
  int64_t columns;
  int64_t group;
  int vectors;
  int64_t weights_offset;
};

/// The result of a product. Its columns are those of one group.
struct ProductShape {
  int64_t rows;
  int64_t columns;
  int64_t groups = 1;

  static ProductShape of(const Layer& layer) {
    return {layer.pixels(), layer.out_channels / layer.groups, layer.groups};
  }
};

/// For `words` of weights in each column.
std::vector<Panel> lay_out_panels(ProductShape shape, const GemmKernels& kernels, int lanes,
                                  int64_t words);
inline Range channels_of(std::span<const Panel> panels, Range some) {
  const Panel& last = panels[some.end - 1];
  return {panels[some.first].first_column, last.first_column + last.columns};
}

/// What ends a channel's sum: for integers `sum * scale + offset`. A float layer's offset is its
/// bias, and so is a hybrid one's.
struct ChannelFactors {
  ChannelFactors(const Layer& layer, int lanes);
  /// Both are readable for a whole vector.
  std::vector<float> scale;
  std::vector<float> offset;
};

/// A layer's weights, laid out for the GEMM microkernels.
struct PackedLayer {
  PackedLayer(const Layer& layer, const KernelTable& table, WeightCache& cache);

  int64_t element_size() const {
    return format == Format::kFloat32 ? 4 : format == Format::kBytes ? 1 : 2;
  }
  /// Whether the layer's input is in its format as it is stored.
  bool reads_as_stored() const { return stored_size > 1 && stored_size == element_size(); }
  /// Such as "gemm_f32_avx2".
  std::string kernel_name(std::string_view family, const Layer& layer) const;

  Range all_panels() const { return {0, std::ssize(panels)}; }
  Range channels_of(Range some_panels) const { return cpu::channels_of(panels, some_panels); }
  void multiply(const Rows& rows, Range some_panels, const Target& target) const;
  /// Writes a panel's integer sums as int32, in whole vectors, to rows `stride` apart.
  void multiply_raw(const Rows& rows, const Panel& panel, int32_t* sums, int64_t stride) const;
  /// Brings `count` of the layer's input elements into its format.
  void convert(const std::byte* from, std::byte* to, int64_t count, Decoding decoding) const;
  /// What each byte of a zero is in that format.
  int padding_byte(Decoding decoding) const {
    return format == Format::kBytes ? static_cast<int>(decoding.zero) ^ table.byte_shift : 0;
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
  ChannelFactors factors;
  /// By output channel, as GemmArgs describes it.
  Buffer start;
  /// Each channel's sum of weights, where the input keeps its zero point.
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
