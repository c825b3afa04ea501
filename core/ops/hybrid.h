#pragma once

// "Hybrid" operators have float activations and integer weights. TFLite quantizes each row of the
// activations to int8 as it runs, and sums integers.

#include "core/ir/tensor.h"

namespace oned {

enum class RowScheme { kSymmetric, kAsymmetric };

/// Whether TFLite runs such weights so. It reads uint8 ones as int8, as its first converter wrote.
bool are_hybrid_weights(const TensorType& weights);

/// Writes the row's int8 values less their zero point, and returns their scale.
float quantize_row(std::span<const float> row, RowScheme scheme, std::span<int32_t> centred);

}  // namespace oned
