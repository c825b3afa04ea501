#pragma once

#include <optional>

#include "backends/common/layer.h"
#include "backends/cpu/epilogue.h"

namespace oned::cpu {

/// A layer with the elementwise operators around it. Operands go by their place among the claim's
/// inputs, and a negative place means none.
struct FusedLayer {
  Layer layer;
  /// A factor for each input channel, as squeeze-and-excite has.
  int gate = -1;
  /// Added to a float layer's sums. It may have fewer channels, and the rest are zero.
  int residual = -1;
  int64_t residual_channels = 0;
  Epilogue epilogue;
};

/// A depthwise layer, between the dense ones that share its kernel.
struct Block {
  std::optional<FusedLayer> expansion;
  FusedLayer depthwise;
  std::optional<FusedLayer> projection;
};

Variants dense_kernels(const FusedLayer& fused, const KernelTable& table,
                       const Preparation& preparation);
/// None unless the layer gains from reading its weights as the integers that they were.
Variants narrow_kernels(const FusedLayer& fused, const KernelTable& table, int threads);
Variants block_kernels(const Block& block, const KernelTable& table,
                       const Preparation& preparation);
Variants hybrid_depthwise_kernels(const Layer& layer, const KernelTable& table,
                                  const Preparation& preparation);

}  // namespace oned::cpu
