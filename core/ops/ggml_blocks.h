#pragma once

#include "core/ir/tensor.h"

namespace oned {

/// Blocks of 32 values with a float16 scale.
constexpr TypeSet kGgmlTypes = {DType::kGgmlQ4_0, DType::kGgmlQ4_1, DType::kGgmlQ8_0,
                                DType::kGgmlQ8_1};

/// The values of a GGML tensor, from element `first` on.
void decode_ggml(const TensorView& tensor, int64_t first, std::span<float> values);

}  // namespace oned
