#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/layer.h"

namespace oned::cpu {

/// How a GEMM's 32-bit words hold elements. Each value is an element's size.
enum class Format { kFloat32 = 4, kInt16 = 2, kBytes = 1 };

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

  Format format;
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
};

/// Whether no integer sum of the layer can leave 32 bits.
bool sums_fit(const Layer& layer);

}  // namespace oned::cpu
