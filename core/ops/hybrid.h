#pragma once

// "Hybrid" operators have float activations and integer weights. TFLite quantizes each row of the
// activations to int8 as it runs, and sums integers.

#include "core/ir/tensor.h"

namespace oned {

enum class RowScheme { kSymmetric, kAsymmetric };

/// Whether TFLite runs such weights so. It reads uint8 ones as int8, as its first converter wrote.
bool are_hybrid_weights(const TensorType& weights);

/// A row's int8 value is `zero + x * inverse`, rounded, from `lowest` to 127.
struct RowGrid {
  float scale = 1;
  float inverse = 1;
  int32_t zero = 0;
  int32_t lowest = -127;

  /// For a row whose range, with 0 included, is this.
  static RowGrid of(float min, float max, RowScheme scheme);
};

/// Writes the row's int8 values less their zero point, and returns their scale.
float quantize_row(std::span<const float> row, RowScheme scheme, std::span<int32_t> centred);

}  // namespace oned
