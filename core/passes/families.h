#pragma once

#include <span>

#include "core/rewrite/pass.h"

namespace oned {

// Each is defined in the source file of its family.
std::span<const Pass> constant_folding_passes();
std::span<const Pass> affine_fusion_passes();
std::span<const Pass> activation_fusion_passes();
std::span<const Pass> reshape_passes();
std::span<const Pass> transpose_passes();

}  // namespace oned
