#pragma once

#include "core/ir/graph.h"
#include "core/ops/copying.h"

// What tuned backends need to know of an operator's operands.
namespace oned {

/// int8 or uint8, with one scale, and a zero point that it can hold.
bool is_quantized_byte(const TensorType& type);
bool is_float_or_byte(const TensorType& type);
/// The same, or int16.
bool is_float_or_quantized(const TensorType& type);

/// The identity for floats, whatever ranges calibration left on them.
Affine affine_of(const TensorType& type);
/// A factor as a float, so small that no sum times it is infinite. Bytes saturate long before.
float finite_scale(double scale);

}  // namespace oned
