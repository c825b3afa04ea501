#pragma once

#include "backends/cpu/fused_layer.h"

namespace oned::cpu {

/// Whether it is a 3x3 layer with enough channels for Winograd's method to save time.
bool suits_winograd(const Layer& layer);

/// None where the plain product is as fast, or where integers would not stay exact. For floats the
/// choice depends on the shapes alone, so every CPU gives the same bits.
Variants winograd_kernels(const FusedLayer& fused, const KernelTable& table,
                          const Preparation& preparation);

}  // namespace oned::cpu
