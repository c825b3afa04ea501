#include "core/import/caffe/call.h"

namespace oned::caffe {
namespace {

// Activations, arithmetic and reductions.

/// shift + scale * x
Value* line(Call& c, const Message& p) {
  return with(c.e, "ADD", with(c.e, "MUL", c.in(), p.real("scale")), p.real("shift"));
}

double log_of_base(const Message& p) {
  const float base = p.real("base");
  require(base == -1 || base > 0, "base = ", base, " is not supported");
  return base == -1 ? 1 : std::log(base);
}

Values exponential(Call& c) {
  return {
      c.e.emit("EXP", {with(c.e, "MUL", line(c, c["exp_param"]), log_of_base(c["exp_param"]))})};
}

Values logarithm(Call& c) {
  return {
      with(c.e, "DIV", c.e.emit("LOG", {line(c, c["log_param"])}), log_of_base(c["log_param"]))};
}

Values raise(Call& c) {
  return {power(c.e, line(c, c["power_param"]), c["power_param"].real("power"))};
}

Values relu(Call& c) {
  const float slope = c["relu_param"].real("negative_slope");
  return {slope == 0 ? c.e.emit("RELU", {c.in()})
                     : c.e.emit("LEAKY_RELU", {c.in()}, {{"alpha", slope}})};
}

Values swish(Call& c) {
  return {c.e.emit(
      "MUL",
      {c.in(), c.e.emit("LOGISTIC", {with(c.e, "MUL", c.in(), c["swish_param"].real("beta"))})})};
}

Values threshold(Call& c) {
  return {c.e.cast(with(c.e, "GREATER", c.in(), c["threshold_param"].real("threshold")),
                   DType::kFloat32)};
}

Values eltwise(Call& c) {
  const std::string how = c["eltwise_param"].text("operation");
  const std::vector<float> factors = c["eltwise_param"].reals("coeff");
  require(factors.empty() || (how == "SUM" && factors.size() == c.inputs.size()),
          "only a SUM takes coeff, and one for each bottom");
  const auto term = [&](size_t i) {
    return with(c.e, "MUL", c.in(i), factors.empty() ? 1 : factors[i]);
  };
  Value* y = term(0);
  for (size_t i = 1; i < c.inputs.size(); ++i) {
    require(!c.in(i)->shape().conflicts_with(y->shape()), "its bottoms have shapes ", y->shape(),
            " and ", c.in(i)->shape());
    y = c.e.emit(how == "SUM" ? "ADD" : how == "PROD" ? "MUL" : "MAXIMUM", {y, term(i)});
  }
  return {y};
}

Values axpy(Call& c) {
  return {
      scale_and_shift(c.e, c.in(1), with_trailing_axes(c.e, c.in(0), rank_of(c.in(1))), c.in(2))};
}

Values reduction(Call& c) {
  const Message p = c["reduction_param"];
  const std::string how = p.text("operation");
  Value* x = how == "ASUM" ? c.e.emit("ABS", {c.in()}) : power(c.e, c.in(), how == "SUMSQ" ? 2 : 1);
  x = c.e.reduce(how == "MEAN" ? "MEAN" : "SUM", x,
                 axes_between(c.axis(p.integer("axis")), rank_of(x)), false);
  return {with(c.e, "MUL", x, p.real("coeff"))};
}

Values mean_and_variance(Call& c) {
  Emitter& e = c.e;
  const Message p = c["mvn_param"];
  const Dims axes = axes_between(p.flag("across_channels") ? 1 : 2, rank_of(c.in()));
  Value* x = e.emit("SUB", {c.in(), e.reduce("MEAN", c.in(), axes)});
  if (!p.flag("normalize_variance")) return {x};
  return {e.emit("DIV", {x, with(e, "ADD", power(e, e.reduce("MEAN", power(e, x, 2), axes), 0.5),
                                 p.real("eps"))})};
}

Values arg_max(Call& c) {
  Emitter& e = c.e;
  const Message p = c["argmax_param"];
  const int axis = p.has("axis") ? c.axis(p.integer("axis")) : c.axis(1), rank = rank_of(c.in());
  Value* x = p.has("axis") ? move_axis(e, c.in(), axis, -1) : merge_axes(e, c.in(), 1, rank);
  // Of equal elements, Caffe takes the later.
  const Values best =
      largest(e, e.emit("REVERSE_V2", {x, e.integers({rank_of(x) - 1})}), p.integer("top_k"));
  Value* last = with(e, "SUB", e.sizes(x, rank_of(x) - 1), 1);
  Value* places = e.cast(e.emit("SUB", {last, best[1]}), DType::kFloat32);
  if (p.has("axis")) return {move_axis(e, p.flag("out_max_val") ? best[0] : places, -1, axis)};
  return {with_trailing_axes(
      e, e.stack(p.flag("out_max_val") ? Values{places, best[0]} : Values{places}, 1), rank)};
}

constexpr Lowering kLowerings[] = {
    {"AbsVal", [](Call& c) -> Values { return {c.e.emit("ABS", {c.in()})}; }},
    {"ArgMax", arg_max},
    {"Axpy", axpy, "a fork's"},
    {"BNLL", [](Call& c) -> Values { return {softplus(c.e, c.in())}; }},
    {"Clip",
     [](Call& c) -> Values {
       return {clip(c.e, c.in(), c["clip_param"].real("min"), c["clip_param"].real("max"))};
     }},
    {"ELU", [](Call& c) -> Values { return {elu(c.e, c.in(), c["elu_param"].real("alpha"))}; }},
    {"Eltwise", eltwise},
    {"Exp", exponential},
    {"Log", logarithm},
    {"MVN", mean_and_variance},
    {"Power", raise},
    {"ReLU", relu},
    {"ReLU6", [](Call& c) -> Values { return {clip(c.e, c.in(), 0, 6)}; }, "a fork's"},
    {"Reduction", reduction},
    {"Sigmoid", [](Call& c) -> Values { return {c.e.emit("LOGISTIC", {c.in()})}; }},
    {"Softmax",
     [](Call& c) -> Values {
       return {softmax(c.e, c.in(), {c["softmax_param"].integer("axis")})};
     }},
    {"Swish", swish},
    {"TanH", [](Call& c) -> Values { return {c.e.emit("TANH", {c.in()})}; }},
    {"Threshold", threshold},
};

}  // namespace

std::span<const Lowering> elementwise_layers() { return kLowerings; }

}  // namespace oned::caffe
