#include <cmath>

#include "core/import/common/elementary.h"
#include "core/import/common/formulas.h"
#include "core/import/tensorflow/call.h"

namespace oned::tensorflow {
namespace {

/// A function of input 0.
template <Term (*kFormula)(Term)>
Results of_one(Call& c, Emitter& e) {
  return kFormula({e, c.in()});
}

template <Term (*kFormula)(Term, Term)>
Results of_two(Call& c, Emitter& e) {
  return kFormula({e, c.in(0)}, {e, c.in(1)});
}

Term relu(Term x) { return is_float(x->dtype()) ? x.then("RELU") : x.at_least(0); }
Term relu6(Term x) { return is_float(x->dtype()) ? x.then("RELU6") : x.at_least(0).at_most(6); }
Term selu(Term x) {
  return x.then("ELU").then("LEAKY_RELU", {{"alpha", 1.67326324F}}) * 1.05070099;
}
Term softplus(Term x) { return x.like(layers::softplus(x.emitter(), x)); }
Term is_infinite(Term x) { return x.then("ABS") == INFINITY; }
Term is_finite(Term x) { return x.then("ABS") < INFINITY; }
Term zeros_like(Term x) { return filled(x.emitter(), x.sizes(), x.like(0)); }
Term ones_like(Term x) { return filled(x.emitter(), x.sizes(), x.like(1)); }
Term square(Term x) { return is_float(x->dtype()) ? x.then("SQUARE") : x * x; }
Term rounded(Term x) { return is_integer(x->dtype()) ? x : x.then("ROUND"); }

/// TensorFlow's GELU has erfc(-x * c). As 1 + erf(x * c), the optimizer knows it.
Term complementary_error(Term x) {
  const Node* product = x->producer();
  for (int i = 0; product && product->op.name() == "MUL" && i < 2; ++i) {
    const Node* factor = product->input(i)->producer();
    if (factor && factor->op.name() == "NEG")
      return (x.like(factor->input(0)) * product->input(1 - i)).then("Erf") + 1;
  }
  return x.like(1) - x.then("Erf");
}

Term truncated_quotient(Term x, Term y) {
  const Term quotient = x / y;
  return is_integer(x->dtype()) ? quotient
                                : quotient.then("ABS").then("FLOOR") * quotient.then("SIGN");
}

Term truncated_remainder(Term x, Term y) {
  return (x.then("ABS") % y.then("ABS")) * x.then("SIGN");
}
Term quotient_or_zero(Term x, Term y) { return (x / y).where(y != 0, 0); }
Term product_or_zero(Term x, Term y) { return (x * y).where(y != 0, 0); }
Term zero_or_quotient(Term x, Term y) { return (x / y).where(x != 0, 0); }
Term zero_or_times_log(Term x, Term y) { return (x * y.then("LOG")).where(x != 0, 0); }
Term zero_or_times_log1p(Term x, Term y) { return (x * log1p(y)).where(x != 0, 0); }

Term power(Term x, Term y) {
  const bool squares = y->is_constant() && y->shape().rank() == 0 && number_at(y->view(), 0) == 2;
  return squares ? x * x : x.with("POW", y);
}

Results leaky_relu(Call& c, Emitter& e) {
  return e.emit("LEAKY_RELU", {c.in()}, {{"alpha", c.real("alpha", 0.2F)}});
}

Results clip(Call& c, Emitter& e) { return Term(e, c.in()).at_most(c.in(2)).at_least(c.in(1)); }

Results add_all(Call& c, Emitter& e) {
  Term sum(e, c.in());
  for (int i = 1; i < c.count(); ++i) sum = sum + c.in(i);
  return sum;
}

Results add_bias(Call& c, Emitter& e) {
  Term bias(e, c.in(1));
  for (int axis = 2; c.has_channels_first() && axis < rank_of(c.in()); ++axis)
    bias = bias.unsqueeze(-1);
  return Term(e, c.in()) + bias;
}

/// A vector of conditions picks along the first axis, which only SELECT can do.
Results select(Call& c, Emitter& e) {
  const Shape &condition = c.in(0)->shape(), &choices = c.in(1)->shape();
  const bool broadcasts = condition.has_rank() && (condition.rank() != 1 || choices.rank() == 1);
  return e.emit(broadcasts ? "SELECT_V2" : "SELECT", c.tensors());
}

Results cast(Call& c, Emitter& e) {
  const DType type = c.dtype("DstT");
  require(!c.flag("Truncate") || working_type(type) == type, "attribute Truncate is not supported");
  return e.cast(e.cast(c.in(), type), working_type(type));
}

Results reinterpret(Call& c, Emitter& e) {
  const DType type = c.dtype("type");
  return e.cast(emit_typed(e, "BITCAST", {e.cast(c.in(), c.dtype("T"))}, {}, {type})[0],
                working_type(type));
}

Results bucketize(Call& c, Emitter& e) {
  return emit_typed(e, "BUCKETIZE", {c.in()}, {{"boundaries", c.attribute("boundaries").reals}},
                    {DType::kInt32});
}

Results fourier(Call& c, Emitter& e) {
  if (c.type() == "RFFT2D") return e.emit("RFFT2D", c.tensors());
  Value* lengths = e.join({e.integers({1}), c.in(1)});
  return Term(e, c.in()).unsqueeze(-2).with("RFFT2D", lengths).squeeze(-2);
}

constexpr std::string_view kPowersOfTwo = "lengths are powers of two";

constexpr Lowering kLowerings[] = {
    {"Abs", same_in_circle, "ABS"},
    {"Acos", of_one<arc_cosine>},
    {"Acosh", of_one<area_cosine>},
    {"Add", same_in_circle, "ADD"},
    {"AddN", add_all},
    {"AddV2", same_in_circle, "ADD"},
    {"Asin", of_one<arc_sine>},
    {"Asinh", of_one<area_sine>},
    {"Atan", of_one<arc_tangent>},
    {"Atan2", same_in_circle, "ATAN2"},
    {"Atanh", of_one<area_tangent>},
    {"BiasAdd", add_bias},
    {"BiasAddV1", add_bias},
    {"Bitcast", reinterpret},
    {"BitwiseXor", same_in_circle, "BITWISE_XOR"},
    {"Bucketize", bucketize},
    {"Cast", cast},
    {"Ceil", same_in_circle, "CEIL"},
    {"ClipByValue", clip},
    {"ComplexAbs", same_in_circle, "COMPLEX_ABS"},
    {"Cos", same_in_circle, "COS"},
    {"Cosh", of_one<hyperbolic_cosine>},
    {"Div", same_in_circle, "DIV"},
    {"DivNoNan", of_two<quotient_or_zero>},
    {"Elu", same_in_circle, "ELU"},
    {"Equal", same_in_circle, "EQUAL"},
    {"Erf", same_in_circle, "Erf"},
    {"Erfc", of_one<complementary_error>, "", "as 1 - erf(x)"},
    {"Exp", same_in_circle, "EXP"},
    {"Expm1", of_one<expm1>},
    {"Floor", same_in_circle, "FLOOR"},
    {"FloorDiv", same_in_circle, "FLOOR_DIV"},
    {"FloorMod", same_in_circle, "FLOOR_MOD"},
    {"Greater", same_in_circle, "GREATER"},
    {"GreaterEqual", same_in_circle, "GREATER_EQUAL"},
    {"Imag", same_in_circle, "IMAG"},
    {"Inv", of_one<reciprocal>},
    {"IsFinite", of_one<is_finite>},
    {"IsInf", of_one<is_infinite>},
    {"IsNan", of_one<is_nan>},
    {"LeakyRelu", leaky_relu},
    {"Less", same_in_circle, "LESS"},
    {"LessEqual", same_in_circle, "LESS_EQUAL"},
    {"Log", same_in_circle, "LOG"},
    {"Log1p", of_one<log1p>},
    {"LogicalAnd", same_in_circle, "LOGICAL_AND"},
    {"LogicalNot", same_in_circle, "LOGICAL_NOT"},
    {"LogicalOr", same_in_circle, "LOGICAL_OR"},
    {"Maximum", same_in_circle, "MAXIMUM"},
    {"Minimum", same_in_circle, "MINIMUM"},
    {"Mod", of_two<truncated_remainder>},
    {"Mul", same_in_circle, "MUL"},
    {"MulNoNan", of_two<product_or_zero>},
    {"Neg", same_in_circle, "NEG"},
    {"NotEqual", same_in_circle, "NOT_EQUAL"},
    {"OnesLike", of_one<ones_like>},
    {"Pow", of_two<power>},
    {"RFFT", fourier, "", kPowersOfTwo},
    {"RFFT2D", fourier, "", kPowersOfTwo},
    {"Real", same_in_circle, "REAL"},
    {"RealDiv", same_in_circle, "DIV"},
    {"Reciprocal", of_one<reciprocal>},
    {"Relu", of_one<relu>},
    {"Relu6", of_one<relu6>},
    {"RightShift", same_in_circle, "RIGHT_SHIFT"},
    {"Rint", of_one<rounded>},
    {"Round", of_one<rounded>},
    {"Rsqrt", same_in_circle, "RSQRT"},
    {"Select", select},
    {"SelectV2", same_in_circle, "SELECT_V2"},
    {"Selu", of_one<selu>},
    {"Sigmoid", same_in_circle, "LOGISTIC"},
    {"Sign", same_in_circle, "SIGN"},
    {"Sin", same_in_circle, "SIN"},
    {"Sinh", of_one<hyperbolic_sine>},
    {"Softplus", of_one<softplus>},
    {"Softsign", of_one<softsign>},
    {"Sqrt", same_in_circle, "SQRT"},
    {"Square", of_one<square>},
    {"SquaredDifference", same_in_circle, "SQUARED_DIFFERENCE"},
    {"Sub", same_in_circle, "SUB"},
    {"Tan", of_one<tangent>},
    {"Tanh", same_in_circle, "TANH"},
    {"TruncateDiv", of_two<truncated_quotient>},
    {"TruncateMod", of_two<truncated_remainder>},
    {"Xdivy", of_two<zero_or_quotient>},
    {"Xlog1py", of_two<zero_or_times_log1p>},
    {"Xlogy", of_two<zero_or_times_log>},
    {"ZerosLike", of_one<zeros_like>},
};

}  // namespace

std::span<const Lowering> elementwise_lowerings() { return kLowerings; }

}  // namespace oned::tensorflow
