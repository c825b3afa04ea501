#pragma once

// An operand's elements in a form to compute with, whatever their storage. They last until the
// kernel returns.

#include "core/ir/evaluation.h"

namespace oned {

/// Writes the numbers that the elements stand for.
void decode_reals(const TensorView& tensor, std::span<float> values);
std::span<const float> real_values(const Evaluation& io, const TensorView& tensor);

/// Quantized integers less their zero points. With `has_signed_bytes`, uint8 elements are read as
/// int8 ones that have none.
std::span<const int32_t> centred_values(const Evaluation& io, const TensorView& tensor,
                                        bool has_signed_bytes);

}  // namespace oned
