#include "core/import/common/formulas.h"
#include "core/import/tensorflow/call.h"
#include "core/ops/einsum.h"

// Sums over axes: reductions, normalizations and matrix products.

namespace oned::tensorflow {
namespace {

Results reduce(Call& c, Emitter& e) {
  const Attributes attributes = {c.same("keep_dims")};
  if (c.in(1)->shape().elements().is(0)) return c.in();
  return e.emit(c.target, {c.in(), narrowed(e, c.in(1))}, attributes);
}

Results place_of_extreme(Call& c, Emitter& e) {
  const DType type = c.dtype("output_type", DType::kInt64);
  const DType found = type == DType::kInt64 ? type : DType::kInt32;
  return e.cast(emit_typed(e, c.target, {c.in(), narrowed(e, c.in(1))},
                           {{"output_type", static_cast<int64_t>(found)}}, {found})[0],
                type);
}

Results accumulate(Call& c, Emitter& e) {
  return e.emit(c.target, {c.in(), narrowed(e, c.in(1))}, {c.same("exclusive"), c.same("reverse")});
}

Results half_sum_of_squares(Call& c, Emitter& e) {
  return Term(e, c.in()).then("SQUARE").reshape({-1}).reduce("SUM", {0}, false) * 0.5;
}

/// The loss, and its gradient.
Results cross_entropy(Call& c, Emitter& e) {
  const Term logits(e, e.with_rank(c.in(), 2));
  Term labels(e, c.in(1));
  if (is_integer(labels->dtype()))
    labels = (narrowed(e, labels).unsqueeze(1) == logits.size(1).range()).as(logits->dtype());
  const Term terms = (logits.then("LOG_SOFTMAX") * labels).where(labels != 0, 0);
  return Values{-terms.reduce("SUM", {1}, false), logits.then("SOFTMAX") - labels};
}

Results local_response(Call& c, Emitter& e) {
  return e.emit("LOCAL_RESPONSE_NORMALIZATION", {e.with_rank(c.in(), 4)},
                {{"radius", c.integer("depth_radius", 5)},
                 {"bias", c.real("bias", 1)},
                 {"alpha", c.real("alpha", 1)},
                 {"beta", c.real("beta", 0.5F)}});
}

/// One product and one sum on `x`, which has its channels last. The rest folds if it is constant.
Term normalized(Term x, Term mean, Term variance, float epsilon, Value* gamma, Value* beta) {
  const Term scale = (variance + epsilon).then("RSQRT") * gamma;
  return x * scale + (x.like(beta) - mean * scale);
}

Results batch_norm(Call& c, Emitter& e) {
  const int rank = c.text("data_format", "NHWC").size() == 5 ? 5 : 4;
  const Term x(e, to_channels_last(c, e, c.in(), rank));
  const float epsilon = c.real("epsilon", 1e-4F), share = c.real("exponential_avg_factor", 1);
  const Term old_mean(e, c.in(3)), old_variance(e, c.in(4));
  if (!c.flag("is_training", true)) {
    return Values{
        to_data_format(c, e, normalized(x, old_mean, old_variance, epsilon, c.in(1), c.in(2))),
        old_mean, old_variance};
  }
  const Dims axes = axes_between(0, rank - 1);
  const Term mean = x.reduce("MEAN", axes, false);
  const Term variance = x.with("SQUARED_DIFFERENCE", mean).reduce("MEAN", axes, false);
  const Term count = x.like(e.product_of_sizes(x, 0, rank - 1)).as(x->dtype());
  const auto blended = [&](Term old, Term now) {
    return share == 1 ? now : old * (1 - share) + now * share;
  };
  return Values{to_data_format(c, e, normalized(x, mean, variance, epsilon, c.in(1), c.in(2))),
                blended(old_mean, mean),
                blended(old_variance, variance * (count / (count - 1).at_least(1)))};
}

Results old_batch_norm(Call& c, Emitter& e) {
  Value* gamma = c.flag("scale_after_normalization") ? c.in(4) : e.number(1, c.in());
  return normalized({e, c.in()}, {e, c.in(1)}, {e, c.in(2)}, c.real("variance_epsilon"), gamma,
                    c.in(3));
}

Value* product(Emitter& e, Value* a, bool turns_a, Value* b, bool turns_b) {
  if (!b->is_constant() || rank_of(b) != 2 || size_of(b, turns_b ? 1 : 0) == 0)
    return e.emit("BATCH_MATMUL", {a, b},
                  {{"adjoint_lhs", int64_t{turns_a}}, {"adjoint_rhs", int64_t{turns_b}}});
  if (turns_a) a = e.swap_axes(a, -1, -2);
  Value* weights = turns_b ? b : e.transpose(b, {1, 0});
  const bool is_matrix = a->shape().rank() == 2;
  require(!is_matrix || !a->shape()[1].conflicts_with(weights->shape()[1]), a->shape(),
          " does not fit weights ", b->shape());
  return e.emit("FULLY_CONNECTED", {a, weights, nullptr}, {{"keep_num_dims", int64_t{!is_matrix}}});
}

Results matmul(Call& c, Emitter& e) {
  require(is_float(c.in()->dtype()), c.in()->dtype(), " is not supported");
  if (c.type().starts_with("Batch"))
    return product(e, c.in(0), c.flag("adj_x"), c.in(1), c.flag("adj_y"));
  return product(e, e.with_rank(c.in(0), 2), c.flag("transpose_a"), e.with_rank(c.in(1), 2),
                 c.flag("transpose_b"));
}

Results einsum(Call& c, Emitter& e) {
  const Einsum sum{c.text("equation")};
  if (c.count() == 2 && c.in(0)->shape().has_rank() && c.in(1)->shape().has_rank()) {
    const Einsum::Labels labels = sum.labels({rank_of(c.in(0)), rank_of(c.in(1))});
    const auto repeats = [](const Dims& own) {
      return std::ssize(std::set(own.begin(), own.end())) < own.size();
    };
    if (std::ranges::none_of(labels.inputs, repeats))
      return layers::contract(e, {c.in(0), labels.inputs[0]}, {c.in(1), labels.inputs[1]},
                              labels.output);
  }
  return e.emit("Einsum", c.tensors(), {{"equation", sum.equation}});
}

constexpr Lowering kLowerings[] = {
    {"All", reduce, "REDUCE_ALL"},
    {"Any", reduce, "REDUCE_ANY"},
    {"ArgMax", place_of_extreme, "ARG_MAX"},
    {"ArgMin", place_of_extreme, "ARG_MIN"},
    {"BatchMatMul", matmul, "", "floats"},
    {"BatchMatMulV2", matmul, "", "floats"},
    {"BatchMatMulV3", matmul, "", "floats"},
    {"BatchNormWithGlobalNormalization", old_batch_norm},
    {"Cumprod", accumulate, "OnedCumulative", "a custom operator that only oned runs"},
    {"Cumsum", accumulate, "CUMSUM"},
    {"Einsum", einsum},
    {"FusedBatchNorm", batch_norm, "", "outputs 0 to 2"},
    {"FusedBatchNormV2", batch_norm, "", "outputs 0 to 2"},
    {"FusedBatchNormV3", batch_norm, "", "outputs 0 to 2"},
    {"L2Loss", half_sum_of_squares},
    {"LRN", local_response},
    {"LogSoftmax", same_in_circle, "LOG_SOFTMAX"},
    {"MatMul", matmul, "", "floats"},
    {"Max", reduce, "REDUCE_MAX"},
    {"Mean", reduce, "MEAN"},
    {"Min", reduce, "REDUCE_MIN"},
    {"Prod", reduce, "REDUCE_PROD"},
    {"Softmax", same_in_circle, "SOFTMAX"},
    {"SoftmaxCrossEntropyWithLogits", cross_entropy},
    {"SparseSoftmaxCrossEntropyWithLogits", cross_entropy},
    {"Sum", reduce, "SUM"},
};

}  // namespace

std::span<const Lowering> reduction_lowerings() { return kLowerings; }

}  // namespace oned::tensorflow
