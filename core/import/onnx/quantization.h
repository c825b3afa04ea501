#pragma once

#include "core/import/common/emitter.h"

namespace oned::onnx {

// ONNX's integer tensors carry no scale, and circle's do. So each named integer tensor is plain
// here, and a CAST takes its grid off or puts one on. Pairs of those cancel.

/// For an operator that only moves data, puts real numbers in place of an input 0 whose grid was
/// taken off, and returns that grid.
std::optional<TensorType> expose_reals(Emitter& e, std::string_view onnx_type, Values& inputs);
/// The reverse, for the results.
void restore_integers(Emitter& e, const TensorType& grid, DType type, Values& results);

}  // namespace oned::onnx
