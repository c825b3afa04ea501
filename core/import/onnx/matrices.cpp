#include "core/import/onnx/call.h"
#include "core/import/onnx/formulas.h"

namespace oned::onnx {
namespace {

Term times(Term x, float factor) { return factor == 1 ? x : x * factor; }

Values matmul(Call& c, Emitter& e) {
  if (c[0]->shape().has_rank() && c[1]->shape().has_rank()) return {product(c[0], c[1])};
  return {e.emit("BATCH_MATMUL", {c[0], c[1]})};
}

Values gemm(Call& c, Emitter& e) {
  c.pass_over("broadcast");
  const Term given(e, c.opset < 29 ? e.with_rank(c[0], 2) : c[0]), b(e, e.with_rank(c[1], 2));
  const Term a =
      c.integer("transA", 0) != 0 && rank_of(given) > 1 ? given.swap_axes(-1, -2) : given;
  const Term weights = c.integer("transB", 0) != 0 ? b : b.transpose({1, 0});
  const float alpha = c.real("alpha", 1), beta = c.real("beta", 1);
  Value* addend = c.optional(2) && beta != 0 ? static_cast<Value*>(times(c[2], beta)) : nullptr;
  require(rank_of(a) > 0 && !a->shape().back().conflicts_with(weights->shape()[1]), a->shape(),
          " does not fit weights ", weights->shape());
  const bool is_layer = a->dtype() == DType::kFloat32 && !weights->shape()[1].is(0);
  const bool is_bias =
      is_layer && addend && alpha == 1 && addend->shape().same_as({weights->shape()[0]});
  require(is_float(a->dtype()) || (alpha == 1 && beta == 1), "integers cannot be scaled");
  const Term y =
      times(is_layer ? a.like(e.emit("FULLY_CONNECTED", {a, weights, is_bias ? addend : nullptr},
                                     {{"keep_num_dims", int64_t{rank_of(a) != 2}}}))
                     : product(a, weights.transpose({1, 0})),
            alpha);
  return {addend && !is_bias ? y + addend : y};
}

Values grouped_matmul(Call& c, Emitter& /*e*/) {
  const Term chosen = c[1].gather(c[2]);
  const Term y = product(c[0].unsqueeze(1).unsqueeze(1),
                         c.integer("transB", 0) != 0 ? chosen.swap_axes(2, 3) : chosen)
                     .squeeze(2);
  return {c.optional(3) ? y + c[3].gather(c[2]) : y};
}

Values determinant(Call& c, Emitter& /*e*/) { return {c[0].then("OnedDeterminant")}; }

constexpr Lowering kLowerings[] = {
    {"Det", determinant, "`OnedDeterminant`"},
    {"Gemm", gemm},
    {"GroupedMatMul", grouped_matmul},
    {"MatMul", matmul},
};

}  // namespace

std::span<const Lowering> matrix_lowerings() { return kLowerings; }

}  // namespace oned::onnx
