#include <algorithm>

#include "core/import/onnx/call.h"
#include "core/import/onnx/quantization.h"

namespace oned::onnx {
namespace {

/// NumPy's matmul.
Value* product(Emitter& e, Value* a, Value* b) {
  if (rank_of(b) == 1) return e.squeeze(product(e, a, e.unsqueeze(b, -1)), -1);
  if (rank_of(a) == 1) return e.squeeze(product(e, e.unsqueeze(a, 0), b), -2);
  if (!b->is_constant() || rank_of(b) != 2) return e.emit("BATCH_MATMUL", {a, b});
  return e.emit("FULLY_CONNECTED", {a, e.transpose(b, {1, 0}), nullptr},
                {{"keep_num_dims", int64_t{rank_of(a) > 2}}});
}

Value* times(Emitter& e, Value* x, float factor) {
  return factor == 1 ? x : e.emit("MUL", {x, e.number(factor, x)});
}

Values matmul(Call& c, Emitter& e) {
  require(is_float(c.in()->dtype()), c.in()->dtype(), " is not supported");
  return {product(e, c.in(), c.in(1))};
}

Values gemm(Call& c, Emitter& e) {
  c.pass_over("broadcast");
  require(rank_of(c.in()) == 2 && rank_of(c.in(1)) == 2, "only operands of rank 2 are supported");
  Value* a = c.integer("transA", 0) != 0 ? e.transpose(c.in(), {1, 0}) : c.in();
  Value* weights = c.integer("transB", 0) != 0 ? c.in(1) : e.transpose(c.in(1), {1, 0});
  const float alpha = c.real("alpha", 1), beta = c.real("beta", 1);
  Value* addend = c.optional(2) && beta != 0 ? times(e, c.in(2), beta) : nullptr;
  const bool is_bias = addend && alpha == 1 && addend->shape().same_as({weights->shape()[0]});
  require(!a->shape()[1].conflicts_with(weights->shape()[1]), a->shape(), " does not fit weights ",
          weights->shape());
  Value* y = times(e, e.emit("FULLY_CONNECTED", {a, weights, is_bias ? addend : nullptr}), alpha);
  return {addend && !is_bias ? e.emit("ADD", {y, addend}) : y};
}

Values quantized_matmul(Call& c, Emitter& e) {
  Value* a = dequantized(e, c.in(0), {c.in(1), c.in(2), -2});
  Value* y = product(e, a, dequantized(e, c.in(3), {c.in(4), c.in(5), -1}));
  return {quantized(e, y, {c.in(6), c.in(7), -2}, c.in(7)->dtype())};
}

Values einsum(Call& c, Emitter& e) {
  std::string equation = c.text("equation", "");
  std::erase(equation, ' ');
  require(c.inputs().size() <= 2, "more than two operands are not supported");
  if (equation.find("->") == std::string::npos) {
    std::string result = equation.find("...") != std::string::npos ? "..." : "";
    for (char letter = 'A'; letter <= 'z'; ++letter) {
      if (std::ranges::count(equation, letter) == 1) result += letter;
    }
    equation += "->" + result;
  }
  return {e.emit("Einsum", c.inputs(), {{"equation", equation}})};
}

constexpr Lowering kLowerings[] = {
    {"Einsum", einsum, "two operands at most"},
    {"Gemm", gemm, "operands of rank 2"},
    {"MatMul", matmul, "floats"},
    {"QLinearMatMul", quantized_matmul},
};

}  // namespace

std::span<const Lowering> matrix_lowerings() { return kLowerings; }

}  // namespace oned::onnx
