#include "core/import/onnx/quantization.h"

#include <algorithm>

namespace oned::onnx {

/// As floats that broadcast to `x`.
static Value* spread(Emitter& e, Value* parameter, const Value* x, int64_t axis) {
  parameter = e.cast(parameter, DType::kFloat32);
  if (parameter->shape().elements().is(1)) return e.reshape(parameter, Dims{});
  require(rank_of(parameter) == 1, "a scale or zero point must be a scalar or a vector");
  for (int after = normalize_axis(axis, rank_of(x)) + 1; after < rank_of(x); ++after)
    parameter = e.unsqueeze(parameter, -1);
  return parameter;
}

Value* quantized(Emitter& e, Value* x, const Grid& grid, DType type) {
  require(is_integer(type), type, " is not an integer type");
  Value* level = e.emit("ROUND", {e.emit("DIV", {x, spread(e, grid.scale, x, grid.axis)})});
  if (grid.zero_point != nullptr)
    level = e.emit("ADD", {level, spread(e, grid.zero_point, x, grid.axis)});
  level = e.emit("MAXIMUM", {level, e.number(integer_range(type).min, level)});
  return e.cast(e.emit("MINIMUM", {level, e.number(integer_range(type).max, level)}), type);
}

Value* dequantized(Emitter& e, Value* x, const Grid& grid) {
  Value* level = e.cast(x, DType::kFloat32);
  if (grid.zero_point != nullptr)
    level = e.emit("SUB", {level, spread(e, grid.zero_point, x, grid.axis)});
  return e.emit("MUL", {level, spread(e, grid.scale, x, grid.axis)});
}

}  // namespace oned::onnx
