#include "core/import/onnx/quantization.h"

#include <cmath>

#include "core/import/onnx/formulas.h"
#include "core/import/onnx/scope.h"
#include "core/import/onnx/windows.h"
#include "core/ir/builder.h"
#include "core/ops/conversion.h"

namespace oned::onnx {
namespace {

/// Scalars, vectors along `axis`, or blocks along it. The zero point may be null.
struct Grid {
  Value* scale;
  Value* zero_point = nullptr;
  int64_t axis = 1;
  int64_t block = 0;
};

/// In a shape that broadcasts to `x`.
Term spread(Value* given, Term x, const Grid& grid) {
  const Term parameter = x.like(given);
  if (parameter->shape().elements().is(1)) return parameter.scalar();
  const int axis = normalize_axis(grid.axis, rank_of(x));
  if (grid.block > 0) return parameter.gather(x.size(axis).range() / grid.block, axis);
  return rank_of(parameter) == 1 ? along(parameter, axis, rank_of(x)) : parameter;
}

// The conversions spelled out, for the grids that circle cannot have.

Term rounded_to(Term x, const Grid& grid, DType type) {
  require(is_integer(type), type, " is not an integer type");
  Term level =
      (x.as(DType::kFloat32) / spread(grid.scale, x, grid).as(DType::kFloat32)).then("ROUND");
  if (grid.zero_point != nullptr)
    level = level + spread(grid.zero_point, x, grid).as(DType::kFloat32);
  return level.at_least(integer_range(type).min).at_most(integer_range(type).max).as(type);
}

Term scaled_from(Term x, const Grid& grid) {
  const Term level = x.as(DType::kFloat32);
  return (grid.zero_point ? level - spread(grid.zero_point, x, grid).as(DType::kFloat32) : level) *
         spread(grid.scale, x, grid);
}

/// The type that circle gives `x` on this grid, if it can.
std::optional<TensorType> circle_type(const Grid& grid, const Value* x, DType type) {
  const auto is_known = [](const Value* value) { return !value || value->is_constant(); };
  if (!is_known(grid.scale) || !is_known(grid.zero_point) || grid.block > 0 ||
      grid.scale->dtype() != DType::kFloat32 || !kQuantizedTypes.contains(type))
    return std::nullopt;
  const std::span<const float> scales = grid.scale->view().as<float>();
  Quantization q{{scales.begin(), scales.end()},
                 grid.zero_point ? to_int64(grid.zero_point->view()) : std::vector<int64_t>{0}};
  if (q.zero_point.size() == 1) q.zero_point.resize(q.scale.size(), q.zero_point[0]);
  if (q.empty() || q.zero_point.size() != q.scale.size() ||
      (q.is_per_channel() && !x->is_constant()))
    return std::nullopt;
  if (q.is_per_channel()) q.axis = normalize_axis(grid.axis, rank_of(x));
  const bool is_sound =
      std::ranges::all_of(q.scale, [](float scale) { return std::isnormal(scale) && scale > 0; });
  const bool is_centred = std::ranges::count(q.zero_point, 0) == std::ssize(q.zero_point);
  if (!is_sound || (type == DType::kInt16 && !is_centred)) return std::nullopt;
  return TensorType{type, Shape::unranked(), q};
}

/// The same real numbers in the other type of bytes. Other types stay.
TensorType as_bytes(TensorType type, DType bytes) {
  if (type.dtype == DType::kInt16 || type.dtype == bytes) return type;
  for (int64_t& zero : type.quantization.zero_point) zero += bytes == DType::kUInt8 ? 128 : -128;
  type.dtype = bytes;
  return type;
}

Value* converted(Emitter& e, std::string_view op, Value* x, TensorType type) {
  type.shape = Shape::unranked();
  const Attributes types = {{"in_data_type", static_cast<int64_t>(x->dtype())},
                            {"out_data_type", static_cast<int64_t>(type.dtype)}};
  return e.emit_many(op, {x}, types, {type})[0];
}

Value* without_grid(Emitter& e, Value* x, DType type) {
  return converted(e, "CAST",
                   x->dtype() == type ? x : converted(e, "QUANTIZE", x, as_bytes(x->type, type)),
                   {type});
}

/// What without_grid() made `x` of, or null.
Value* with_old_grid(const Value* x) {
  const Node* cast = x->producer();
  if (!cast || !cast->as<Cast>() || !cast->input(0)->type.is_quantized()) return nullptr;
  const Node* flip = cast->input(0)->producer();
  return flip && flip->as<Quantize>() && flip->input(0)->type.is_quantized() ? flip->input(0)
                                                                             : cast->input(0);
}

Value* with_grid(Emitter& e, Value* x, const TensorType& own, DType bytes) {
  const TensorType type = as_bytes(own, bytes);
  if (x->is_constant()) {
    const Term bits(e, x);
    return e.constant(
        {{type.dtype, x->shape(), type.quantization},
         (type.dtype == own.dtype
              ? bits
              : bits.with("BITWISE_XOR", e.cast(e.scalar(128, DType::kUInt8), own.dtype)))
             ->tensor()
             .data});
  }
  Value* old = with_old_grid(x);
  if (old && old->dtype() == type.dtype && old->type.quantization == type.quantization) return old;
  x = converted(e, "CAST", x, own);
  return type.dtype == own.dtype ? x : converted(e, "QUANTIZE", x, type);
}

/// Not folded, so that weights stay integers.
Term reals_of(Emitter& e, Value* x) {
  return {e, Builder(e.graph())
                 .add_node(Dequantize{}, {x}, {{DType::kFloat32, Shape::unranked()}})
                 ->output()};
}

Term dequantized(Call& c, Term x, const Grid& grid) {
  const std::optional<TensorType> type = circle_type(grid, x, x->dtype());
  return type ? reals_of(x.emitter(), with_grid(x.emitter(), x, *type, c.scope.import.byte_type))
              : scaled_from(x, grid);
}

Value* quantized(Call& c, Term x, const Grid& grid, DType type) {
  // Constants get ONNX's own rounding, which takes ties to even.
  const std::optional<TensorType> own =
      x->is_constant() || x->dtype() != DType::kFloat32 ? std::nullopt : circle_type(grid, x, type);
  if (!own) return rounded_to(x, grid, type);
  return without_grid(
      x.emitter(), converted(x.emitter(), "QUANTIZE", x, as_bytes(*own, c.scope.import.byte_type)),
      type);
}

/// The input at `first`, on the grid of the next two.
Term operand(Call& c, size_t first, int64_t axis = 1) {
  return dequantized(c, c[first], {c[first + 1], c.optional(first + 2), axis});
}

/// On the grid of the inputs from `first` on.
Values result(Call& c, Term y, size_t first, DType otherwise) {
  return {quantized(c, y, {c[first], c.optional(first + 1)},
                    c.optional(first + 1) ? c[first + 1]->dtype() : otherwise)};
}

Grid grid_of(Call& c) {
  return {c[1], c.optional(2), c.integer("axis", 1), c.integer("block_size", 0)};
}

Values quantize(Call& c, Emitter& /*e*/) {
  c.pass_over("saturate");
  require(c.integer("precision", 0) <= 1, "attribute precision is not supported");
  const int64_t asked = c.integer("output_dtype", 0);
  return {quantized(c, c[0], grid_of(c),
                    c.optional(2) ? c[2]->dtype()
                    : asked != 0  ? dtype_of(asked)
                                  : DType::kUInt8)};
}

Values dequantize(Call& c, Emitter& /*e*/) {
  if (const int64_t asked = c.integer("output_dtype", 0); asked != 0)
    c.float_type = dtype_of(asked);
  return {dequantized(c, c[0], grid_of(c))};
}

Values quantize_dynamically(Call& c, Emitter& /*e*/) {
  const Dims all = axes_between(0, rank_of(c[0]));
  const Term least = c[0].reduce("REDUCE_MIN", all, false).at_most(0),
             range = c[0].reduce("REDUCE_MAX", all, false).at_least(0) - least;
  const Term scale = (range / 255).where(range != 0, 1),
             zero = rounded_to(-least, {scale}, DType::kUInt8);
  return {rounded_to(c[0], {scale, zero}, DType::kUInt8), scale, zero};
}

/// An int32 bias on the grid of a layer's sums.
Value* real_bias(Call& c, size_t input) {
  return c.optional(input) ? static_cast<Value*>(c[input].as(DType::kFloat32) * (c[1] * c[4]))
                           : nullptr;
}

Values convolution(Call& c, Emitter& /*e*/) {
  const Term x = operand(c, 0), weights = operand(c, 3, 0);
  return result(c, convolve(c, x, weights, real_bias(c, 8)), 6, c[0]->dtype());
}

Values matmul(Call& c, Emitter& /*e*/) {
  const Term a = operand(c, 0, -2);
  return result(c, product(a, operand(c, 3, -1)), 6, c[0]->dtype());
}

Values gemm(Call& c, Emitter& e) {
  c.only("transA", 0);
  require(c.real("alpha", 1) == 1, "attribute alpha is not supported");
  const bool is_transposed = c.integer("transB", 0) != 0;
  const Term a = operand(c, 0), b = operand(c, 3, is_transposed ? 0 : 1);
  const Term y(
      e, e.emit("FULLY_CONNECTED", {a, is_transposed ? b : b.transpose({1, 0}), real_bias(c, 6)}));
  return c.optional(7) ? result(c, y, 7, c[0]->dtype()) : Values{y};
}

Values arithmetic(Call& c, Emitter& /*e*/) {
  const Term a = operand(c, 0);
  return result(c, a.with(c.type().ends_with("Add") ? "ADD" : "MUL", operand(c, 3)), 6,
                c[0]->dtype());
}

Values of_one_operand(Call& c, Emitter& /*e*/) {
  const std::string kind = c.type().substr(c.type().find("QLinear") + 7);
  Term x = operand(c, 0);
  if (kind.ends_with("Pool")) c.only("channels_last", 0);
  if (kind == "Sigmoid") x = x.then("LOGISTIC");
  if (kind == "LeakyRelu") x = x.then("LEAKY_RELU", {{"alpha", c.real("alpha", 0.01F)}});
  if (kind == "AveragePool") x = pool(c, x, kind);
  if (kind == "GlobalAveragePool") x = x.reduce("MEAN", axes_between(2, rank_of(x)));
  if (kind == "Softmax") {
    const int axis = c.axis(x, -1);
    require(c.integer("opset") >= 13 || axis == rank_of(x) - 1,
            "the form before operator set 13 is only supported along the last axis");
    x = x.swap_axes(axis, -1).then("SOFTMAX").swap_axes(axis, -1);
  }
  return result(c, x, 3, c[0]->dtype());
}

Values concatenate(Call& c, Emitter& e) {
  Values parts;
  for (size_t i = 2; i < c.inputs().size(); i += 3) parts.push_back(operand(c, i));
  return result(c, {e, e.join(parts, c.axis(c[2], 1))}, 0, c[2]->dtype());
}

constexpr Lowering kLowerings[] = {
    {"DequantizeLinear", dequantize},
    {"DynamicQuantizeLinear", quantize_dynamically},
    {"QLinearConv", convolution, "as Conv"},
    {"QLinearMatMul", matmul},
    {"QuantizeLinear", quantize},
    {"com.microsoft.DequantizeLinear", dequantize},
    {"com.microsoft.QGemm", gemm, "no `alpha` or `transA`"},
    {"com.microsoft.QLinearAdd", arithmetic},
    {"com.microsoft.QLinearAveragePool", of_one_operand, "channels first"},
    {"com.microsoft.QLinearConcat", concatenate},
    {"com.microsoft.QLinearGlobalAveragePool", of_one_operand, "channels first"},
    {"com.microsoft.QLinearLeakyRelu", of_one_operand},
    {"com.microsoft.QLinearMul", arithmetic},
    {"com.microsoft.QLinearSigmoid", of_one_operand},
    {"com.microsoft.QLinearSoftmax", of_one_operand},
    {"com.microsoft.QuantizeLinear", quantize},
};

}  // namespace

std::span<const Lowering> quantization_lowerings() { return kLowerings; }

std::optional<TensorType> expose_reals(Emitter& e, std::string_view onnx_type, Values& inputs) {
  constexpr std::string_view kMovers[] = {
      "DepthToSpace", "Expand", "Flatten", "Gather", "MaxPool",   "Reshape",  "Slice",
      "SpaceToDepth", "Split",  "Squeeze", "Tile",   "Transpose", "Unsqueeze"};
  if (std::ranges::count(kMovers, onnx_type) == 0 || inputs.empty() || inputs[0] == nullptr)
    return std::nullopt;
  Value* integers = with_old_grid(inputs[0]);
  if (integers == nullptr) return std::nullopt;
  inputs[0] = reals_of(e, integers);
  return integers->type;
}

void restore_integers(Emitter& e, const TensorType& grid, DType type, Values& results) {
  for (Value*& result : results) {
    if (result->dtype() == DType::kFloat32)
      result = without_grid(e, converted(e, "QUANTIZE", result, grid), type);
  }
}

}  // namespace oned::onnx
