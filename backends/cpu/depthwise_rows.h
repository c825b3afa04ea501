#pragma once

#include <memory>

#include "backends/common/layer.h"
#include "backends/cpu/kernels/table.h"
#include "backends/cpu/tiling.h"

namespace oned::cpu {

/// Rows of floats, of which row y lies in place `y % count`.
struct RowRing {
  const float* first;
  int64_t count;
  ptrdiff_t row_stride;
  ptrdiff_t pixel_stride;
};

/// Computes some output rows of a depthwise layer, in some of its channels.
class DepthwiseRows {
 public:
  static constexpr int64_t kMaxKernelRows = 64;

  DepthwiseRows(const Layer& layer, const KernelTable& table, WeightCache& cache);

  /// The input's pixels and the output's start at the first of the channels.
  void run(const RowRing& input, Range rows, Range channels, std::byte* output,
           int64_t output_stride) const;

 private:
  WindowAxis rows_;
  int64_t size_;
  void (*kernel_)(const DepthwiseArgs&);
  std::shared_ptr<const Buffer> weights_;
  std::vector<float> bias_;
  std::vector<float> scale_;
  DepthwiseArgs args_;
};

/// Whether the layer is depthwise, and DepthwiseRows can compute it.
bool has_depthwise_kernel(const Layer& layer);

}  // namespace oned::cpu
