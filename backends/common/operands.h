#pragma once

#include <array>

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

/// What the reference kernel of a function of one operand makes of each byte.
std::array<uint8_t, 256> tabulate(const Node& node);
/// The same for bytes or int16, in the order of their bits. Further operands are single constants.
Bytes tabulate_elements(const Node& node);

/// A dense tensor, read in another order of its axes.
StridedBox permuted(const Dims& dims, const Dims& permutation);
/// Where the output's elements lie in input 0, for a transpose, a slice, a broadcast, or a move
/// between depth and space. The other inputs must be constants.
StridedBox source_box(const Node& node);

}  // namespace oned
