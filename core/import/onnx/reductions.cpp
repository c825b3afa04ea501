#include <cmath>

#include "core/import/common/formulas.h"
#include "core/import/onnx/call.h"
#include "core/import/onnx/formulas.h"

namespace oned::onnx {
namespace {

/// A Reduce operator's axes.
class Reducer {
 public:
  explicit Reducer(Call& c) : keeps_(c.integer("keepdims", 1) != 0), axes_(c.vector("axes", 1)) {
    const bool may_skip = c.integer("noop_with_empty_axes", 0) != 0;
    if (axes_ && size_of(*axes_, 0) > 0) return;
    const Term sizes = c[0].sizes();
    axes_ = may_skip ? std::nullopt : std::optional(sizes.size(0).range());
  }

  Term operator()(std::string_view op, Term x) const { return (*this)(op, x, keeps_); }
  Term operator()(std::string_view op, Term x, bool keeps) const {
    if (!axes_) return x;
    if (x->dtype() == DType::kBool)
      op = op == "REDUCE_MAX" ? "REDUCE_ANY" : op == "REDUCE_MIN" ? "REDUCE_ALL" : op;
    const Term y = x.with(op, *axes_, {{"keep_dims", int64_t{keeps}}});
    const int64_t left = x->shape().rank() - (*axes_)->shape()[0].value_or(kMaxRank + 1);
    return y->shape().has_rank() || left < 0 ? y
                                             : known_as(y, Shape::unknown(static_cast<int>(left)));
  }

 private:
  bool keeps_;
  std::optional<Term> axes_;
};

Values reduce(Call& c, Emitter& /*e*/) {
  static const std::map<std::string, std::string_view> kOperators = {{"ReduceMax", "REDUCE_MAX"},
                                                                     {"ReduceMean", "MEAN"},
                                                                     {"ReduceMin", "REDUCE_MIN"},
                                                                     {"ReduceProd", "REDUCE_PROD"},
                                                                     {"ReduceSum", "SUM"}};
  return {Reducer(c)(kOperators.at(c.type()), c[0])};
}

Term real(Term x) { return is_float(x->dtype()) ? x : x.as(DType::kFloat64); }

Values sum_of_sizes(Call& c, Emitter& /*e*/) { return {Reducer(c)("SUM", c[0].then("ABS"))}; }
Values sum_of_squares(Call& c, Emitter& /*e*/) { return {Reducer(c)("SUM", c[0] * c[0])}; }
Values length(Call& c, Emitter& /*e*/) {
  return {real(Reducer(c)("SUM", c[0] * c[0])).then("SQRT").as(c[0]->dtype())};
}
Values log_of_sum(Call& c, Emitter& /*e*/) {
  return {real(Reducer(c)("SUM", c[0])).then("LOG").as(c[0]->dtype())};
}

Values log_sum_exp(Call& c, Emitter& /*e*/) {
  const Reducer over(c);
  const Term x = real(c[0]), largest = over("REDUCE_MAX", x, true);
  const Term shift = largest.where(largest.then("ABS") < INFINITY, 0);
  return {
      (over("SUM", (x - shift).then("EXP")).then("LOG") + over("SUM", shift)).as(c[0]->dtype())};
}

Values arg_extreme(Call& c, Emitter& e) {
  const int axis = c.axis(c[0], 0);
  const bool takes_last = c.integer("select_last_index", 0) != 0;
  Term place = arg_max(takes_last ? c[0].with("REVERSE_V2", e.integers({axis})) : c[0], axis,
                       c.type() == "ArgMax" ? "ARG_MAX" : "ARG_MIN");
  if (takes_last) place = c[0].size(axis).as(DType::kInt64) - 1 - place;
  return {c.integer("keepdims", 1) != 0 ? place.unsqueeze(axis) : place};
}

Values cumulative(Call& c, Emitter& /*e*/) {
  return {
      c[0].with(c.type() == "CumSum" ? "CUMSUM" : "OnedCumulative", c[1].as(DType::kInt32).scalar(),
                {{"exclusive", c.integer("exclusive", 0)}, {"reverse", c.integer("reverse", 0)}})};
}

Values cumulative_log_sum_exp(Call& c, Emitter& e) {
  return {
      c[0].with("OnedCumulative", e.scalar(c.axis(c[0], 0), DType::kInt32), {{"log_sum_exp", 1}})};
}

Term hardmax(Term x) {
  Emitter& e = x.emitter();
  return x.like(e.emit_many("ONE_HOT", {arg_max(x, -1), x.size(-1), x.like(1), x.like(0)},
                            {{"axis", -1}}, {{x->dtype(), Shape::unranked()}})[0]);
}

Values softmax(Call& c, Emitter& e) {
  const auto along_rows = [&](Term x) {
    return c.type() == "Hardmax" ? hardmax(x)
                                 : x.then(c.type() == "Softmax" ? "SOFTMAX" : "LOG_SOFTMAX");
  };
  const Term x = c[0];
  const int64_t given = c.integer("axis", c.opset < 13 ? 1 : -1);
  if (given == -1) return {along_rows(x)};
  const int axis = c.axis(x, given), last = rank_of(x) - 1;
  if (c.opset >= 13 || axis == last) {
    return {
        layers::move_axis(e, along_rows(x.like(layers::move_axis(e, x, axis, last))), last, axis)};
  }
  // The older form takes all the axes from this one on together.
  return {along_rows(x.reshape_to({x.sizes(0, axis), e.product_of_sizes(x, axis, last + 1)}))
              .reshape_to({x.sizes()})};
}

constexpr Lowering kLowerings[] = {
    {"ArgMax", arg_extreme},
    {"ArgMin", arg_extreme},
    {"CumProd", cumulative, "`OnedCumulative`"},
    {"CumSum", cumulative},
    {"Hardmax", softmax},
    {"LogCumSumExp", cumulative_log_sum_exp, "`OnedCumulative`"},
    {"LogSoftmax", softmax},
    {"ReduceL1", sum_of_sizes},
    {"ReduceL2", length},
    {"ReduceLogSum", log_of_sum},
    {"ReduceLogSumExp", log_sum_exp},
    {"ReduceMax", reduce},
    {"ReduceMean", reduce},
    {"ReduceMin", reduce},
    {"ReduceProd", reduce},
    {"ReduceSum", reduce},
    {"ReduceSumSquare", sum_of_squares},
    {"Softmax", softmax},
};

}  // namespace

std::span<const Lowering> reduction_lowerings() { return kLowerings; }

}  // namespace oned::onnx
