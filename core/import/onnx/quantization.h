#pragma once

#include "core/import/common/emitter.h"

namespace oned::onnx {

// ONNX's conversions, spelled out. Its integer tensors carry no scale of their own.

/// Scalars, or vectors along `axis`. The zero point may be null.
struct Grid {
  Value* scale;
  Value* zero_point = nullptr;
  int64_t axis = 1;
};

Value* quantized(Emitter& e, Value* x, const Grid& grid, DType type);
Value* dequantized(Emitter& e, Value* x, const Grid& grid);

}  // namespace oned::onnx
