#pragma once

#include <span>

#include "core/rewrite/pass.h"

namespace oned {

// Each is defined in the source file of its family.
std::span<const Pass> activation_fusion_passes();
std::span<const Pass> activation_recognition_passes();
std::span<const Pass> affine_fusion_passes();
std::span<const Pass> bcq_passes();
std::span<const Pass> constant_folding_passes();
std::span<const Pass> custom_operator_passes();
std::span<const Pass> duplicate_passes();
std::span<const Pass> expansion_passes();
std::span<const Pass> identity_passes();
std::span<const Pass> interface_passes();
std::span<const Pass> merging_passes();
std::span<const Pass> movement_fusion_passes();
std::span<const Pass> normalization_passes();
std::span<const Pass> preactivation_passes();
std::span<const Pass> reshape_passes();
std::span<const Pass> rotary_passes();
std::span<const Pass> transpose_passes();

}  // namespace oned
