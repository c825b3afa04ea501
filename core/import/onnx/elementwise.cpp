#include <bit>
#include <cmath>

#include "core/import/common/elementary.h"
#include "core/import/onnx/call.h"
#include "core/import/onnx/formulas.h"
#include "core/ops/extensions.h"

namespace oned::onnx {
namespace {

/// A circle operator's name, as a template argument.
template <size_t kSize>
struct Name {
  constexpr Name(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }
  char text[kSize];
};

Values same_in_circle(Call& c, Emitter& e, std::string_view op, bool is_unary) {
  Value* result = c.in();
  if (is_unary) return {e.emit(op, {result})};
  c.pass_over("broadcast");
  for (size_t i = 1; i < c.inputs().size(); ++i) {
    Value* operand = c.in(i);
    // Before operator set 7, the second operand could start at any axis.
    if (c.attribute("axis") != nullptr) {
      while (c.axis(result, 0) + rank_of(operand) < rank_of(result))
        operand = e.unsqueeze(operand, -1);
    }
    result = e.emit(op, {result, operand});
  }
  return {result};
}

template <Name kOp>
Values unary(Call& c, Emitter& e) {
  return same_in_circle(c, e, kOp.text, true);
}

template <Name kOp>
Values binary(Call& c, Emitter& e) {
  return same_in_circle(c, e, kOp.text, false);
}

/// For an operator of one input and no attributes.
template <Term (*kFormula)(Term)>
Values formula(Call& c, Emitter& /*e*/) {
  return {kFormula(c[0])};
}

Values relu(Call& c, Emitter& /*e*/) {
  return {is_float(c[0]->dtype()) ? c[0].then("RELU") : c[0].at_least(0)};
}

Values clip(Call& c, Emitter& e) {
  const auto bound = [&](const char* name, size_t input) {
    return c.attribute(name) != nullptr ? e.number(c.real(name, 0), c.in()) : c.optional(input);
  };
  Value *low = bound("min", 1), *high = bound("max", 2);
  const auto is = [](const Value* limit, double number) {
    return limit && limit->is_constant() && limit->type.elements() == 1 &&
           number_at(limit->view(), 0) == number;
  };
  if (c[0]->dtype() == DType::kFloat32 && is(low, 0) && is(high, 6)) return {c[0].then("RELU6")};
  // In this order of operands, NaN passes.
  const Term x = low != nullptr ? c[0].like(low).at_least(c[0]) : c[0];
  return {high != nullptr ? x.like(high).at_most(x) : x};
}

Values hard_sigmoid_of(Call& c, Emitter& /*e*/) {
  return {hard_sigmoid(c[0], c.real("alpha", 0.2F), c.real("beta", 0.5F))};
}

Values elu(Call& c, Emitter& /*e*/) { return {scaled_elu(c[0], c.real("alpha", 1))}; }

Values selu(Call& c, Emitter& /*e*/) {
  return {scaled_elu(c[0], c.real("alpha", c.opset < 6 ? 1.6732F : 1.67326319F)) *
          c.real("gamma", c.opset < 6 ? 1.0507F : 1.05070102F)};
}

Values celu(Call& c, Emitter& /*e*/) {
  const float alpha = c.real("alpha", 1);
  if (alpha > 0) return {(c[0] / alpha).then("ELU") * alpha};
  return {c[0].then("RELU") + (expm1(c[0] / alpha) * alpha).at_most(0)};
}

Values leaky_relu(Call& c, Emitter& /*e*/) {
  return {c[0].then("LEAKY_RELU", {{"alpha", c.real("alpha", 0.01F)}})};
}

Values prelu(Call& c, Emitter& /*e*/) {
  // Before operator set 7, a vector of slopes went along the channels.
  const Term slopes =
      c.opset < 7 && rank_of(c[1]) == 1 && rank_of(c[0]) > 1 ? along(c[1], 1, rank_of(c[0])) : c[1];
  return {is_float(c[0]->dtype()) ? c[0].with("PRELU", slopes)
                                  : (c[0] * slopes).where(c[0] < 0, c[0])};
}

/// The gated form has a second input.
Values gated(Call& c, Term gate) { return {c.type().ends_with("GLU") ? gate * c[1] : gate}; }

Values gelu(Call& c, Emitter& /*e*/) {
  return gated(c, c[0].then("GELU", {{"approximate", c.choice("approximate", {"none", "tanh"})}}));
}

Values swish(Call& c, Emitter& /*e*/) {
  const float alpha = c.real("alpha", 1);
  return gated(c, c[0] * (alpha == 1 ? c[0] : c[0] * alpha).then("LOGISTIC"));
}

Values thresholded_relu(Call& c, Emitter& /*e*/) {
  return {c[0].where(c[0] > c.real("alpha", 1), 0)};
}

Values shrink(Call& c, Emitter& /*e*/) {
  const Term x = is_float(c[0]->dtype()) ? c[0] : c[0].as(DType::kFloat64);
  const float limit = c.real("lambd", 0.5F), bias = c.real("bias", 0);
  return {(x - bias).where(x > limit, (x + bias).where(x < -limit, 0)).as(c[0]->dtype())};
}

Term mish(Term x) { return x * softplus(x).then("TANH"); }

Values is_infinite(Call& c, Emitter& /*e*/) {
  const auto is = [&](const char* side, double limit) {
    return c[0] == (c.integer(side, 1) != 0 ? limit : NAN);
  };
  return {is("detect_positive", INFINITY) | is("detect_negative", -INFINITY)};
}

Values mean(Call& c, Emitter& e) { return {Term(e, binary<"ADD">(c, e)[0]) / c.inputs().size()}; }

Values modulo(Call& c, Emitter& e) {
  const DType type = c[0]->dtype();
  if (c.integer("fmod", 0) == 0 || (is_integer(type) && integer_range(type).min == 0))
    return binary<"FLOOR_MOD">(c, e);
  if (is_integer(type)) return {c[0] - c[0] / c[1] * c[1]};
  const Term magnitude = c[0].then("ABS") % c[1].then("ABS");
  return {(-magnitude).where(c[0] < 0, magnitude)};
}

Values power(Call& c, Emitter& /*e*/) {
  const Term x = c[0], exponent = c[1];
  c.pass_over("broadcast");
  if (!is_float(x->dtype()) && is_float(exponent->dtype()))
    return {x.as(DType::kFloat64).with("POW", exponent.as(DType::kFloat64)).as(x->dtype())};
  if (exponent->is_constant() && rank_of(exponent) <= x->shape().rank() &&
      exponent->type.elements() == 1) {
    if (number_at(exponent->view(), 0) == 2) return {x * x};
  }
  return {x.with("POW", exponent.as(x->dtype()))};
}

template <Bitwise::Function kFunction>
Values bitwise(Call& c, Emitter& /*e*/) {
  return {c[0].with("OnedBitwise", c[1], {{"function", kFunction}})};
}

Term bitwise_not(Term x) {
  Emitter& e = x.emitter();
  return x.with("BITWISE_XOR", e.cast(e.scalar(-1, DType::kInt64), x->dtype()));
}

Values shift(Call& c, Emitter& e) {
  if (c.choice("direction", {"LEFT", "RIGHT"}) == 0) return bitwise<Bitwise::kShiftLeft>(c, e);
  // circle stops one short of the width.
  const int64_t width = 8 * element_size(c[0]->dtype());
  const Term past = c[0].with("RIGHT_SHIFT", width - 1).with("RIGHT_SHIFT", 1);
  return {c[0].with("RIGHT_SHIFT", c[1]).where((c[1] >= 0) & (c[1] < width), past)};
}

Values where(Call& c, Emitter& /*e*/) { return {c[1].where(c[0], c[2])}; }

Values cast(Call& c, Emitter& /*e*/) {
  for (const char* for_tiny_floats : {"saturate", "round_mode"}) c.pass_over(for_tiny_floats);
  return {c.widened(c[0].as(c.type() == "CastLike" ? c.declared(1) : dtype_of(c.integer("to"))))};
}

Values bit_cast(Call& c, Emitter& e) {
  const auto as_number = [](DType type) { return type == DType::kBool ? DType::kUInt8 : type; };
  const DType type = dtype_of(c.integer("to"));
  require(element_size(type) == element_size(c.declared(0)), type, " has another width than ",
          c.declared(0));
  Value* bits = e.emit_many("BITCAST", {c[0].as(as_number(c.declared(0)))}, {},
                            {{as_number(type), Shape::unranked()}})[0];
  return {c.widened(e.cast(bits, type))};
}

Values identity(Call& c, Emitter& /*e*/) { return {c.in()}; }

Values dropout(Call& c, Emitter& e) {
  for (const char* name : {"ratio", "seed", "is_test"}) c.pass_over(name);
  const Value* training = c.optional(2);
  require(!training || (training->is_constant() && training->type.elements() == 1 &&
                        integer_at(training->view(), 0) == 0),
          "training mode is not supported");
  if (!c.wants(1)) return {c.in()};
  Value* one = e.scalar(1, c.opset < 10 ? c.in()->dtype() : DType::kBool);
  return {c.in(), e.emit("BROADCAST_TO", {one, e.sizes(c.in())})};
}

Values random(Call& c, Emitter& e) {
  const bool is_like = c.type().ends_with("Like"), is_normal = c.type().starts_with("RandomNormal");
  const std::optional<Term> sizes = is_like ? c[0].sizes() : c.vector("shape", 0);
  require(sizes.has_value(), "attribute shape is missing");
  // Seeds of 0 would ask for a fresh stream.
  const Attributes seeds = {{"seed", int64_t{std::bit_cast<int32_t>(c.real("seed", 0))}},
                            {"seed2", int64_t{c.attribute("seed") != nullptr}}};
  const Term unit(e, e.emit_many(is_normal ? "RANDOM_STANDARD_NORMAL" : "RANDOM_UNIFORM", {*sizes},
                                 seeds, {{DType::kFloat32, Shape::unranked()}})[0]);
  const float start = c.real(is_normal ? "mean" : "low", 0),
              spread = is_normal ? c.real("scale", 1) : c.real("high", 1) - start;
  return {c.widened(
      (unit * spread + start)
          .as(is_like && !c.attribute("dtype") ? c.declared(0) : dtype_of(c.integer("dtype", 1))))};
}

constexpr Lowering kLowerings[] = {
    {"Abs", unary<"ABS">},
    {"Acos", formula<arc_cosine>},
    {"Acosh", formula<area_cosine>},
    {"Add", binary<"ADD">},
    {"And", binary<"LOGICAL_AND">},
    {"Asin", formula<arc_sine>},
    {"Asinh", formula<area_sine>},
    {"Atan", formula<arc_tangent>},
    {"Atanh", formula<area_tangent>},
    {"BitCast", bit_cast},
    {"BitShift", shift, "to the left it is `OnedBitwise`"},
    {"BitwiseAnd", bitwise<Bitwise::kAnd>, "`OnedBitwise`"},
    {"BitwiseNot", formula<bitwise_not>},
    {"BitwiseOr", bitwise<Bitwise::kOr>, "`OnedBitwise`"},
    {"BitwiseXor", binary<"BITWISE_XOR">},
    {"Cast", cast},
    {"CastLike", cast},
    {"Ceil", unary<"CEIL">},
    {"Celu", celu},
    {"Clip", clip},
    {"Cos", unary<"COS">},
    {"Cosh", formula<hyperbolic_cosine>},
    {"Div", binary<"DIV">},
    {"Dropout", dropout, "no training"},
    {"Elu", elu},
    {"Equal", binary<"EQUAL">},
    {"Erf", unary<"Erf">, "the custom operator `Erf`, unless it is part of a GELU"},
    {"Exp", unary<"EXP">},
    {"Expm1", formula<expm1>},
    {"Floor", unary<"FLOOR">},
    {"GeGLU", gelu},
    {"Gelu", gelu},
    {"Greater", binary<"GREATER">},
    {"GreaterOrEqual", binary<"GREATER_EQUAL">},
    {"HardSigmoid", hard_sigmoid_of},
    {"HardSwish", unary<"HARD_SWISH">},
    {"Identity", identity},
    {"IsInf", is_infinite},
    {"IsNaN", formula<is_nan>},
    {"LeakyRelu", leaky_relu},
    {"Less", binary<"LESS">},
    {"LessOrEqual", binary<"LESS_EQUAL">},
    {"Log", unary<"LOG">},
    {"Log1p", formula<log1p>},
    {"Max", binary<"MAXIMUM">},
    {"Mean", mean},
    {"Min", binary<"MINIMUM">},
    {"Mish", formula<mish>},
    {"Mod", modulo},
    {"Mul", binary<"MUL">},
    {"Neg", unary<"NEG">},
    {"Not", unary<"LOGICAL_NOT">},
    {"Or", binary<"LOGICAL_OR">},
    {"PRelu", prelu},
    {"Pow", power},
    {"RandomNormal", random, "circle's stream of numbers"},
    {"RandomNormalLike", random, "circle's stream of numbers"},
    {"RandomUniform", random, "circle's stream of numbers"},
    {"RandomUniformLike", random, "circle's stream of numbers"},
    {"Reciprocal", formula<reciprocal>},
    {"Relu", relu},
    {"Round", unary<"ROUND">},
    {"Selu", selu},
    {"Shrink", shrink},
    {"Sigmoid", unary<"LOGISTIC">},
    {"Sign", unary<"SIGN">},
    {"Sin", unary<"SIN">},
    {"Sinh", formula<hyperbolic_sine>},
    {"Softplus", formula<softplus>},
    {"Softsign", formula<softsign>},
    {"Sqrt", unary<"SQRT">},
    {"Sub", binary<"SUB">},
    {"Sum", binary<"ADD">},
    {"SwiGLU", swish},
    {"Swish", swish},
    {"Tan", formula<tangent>},
    {"Tanh", unary<"TANH">},
    {"ThresholdedRelu", thresholded_relu},
    {"Where", where},
    {"Xor", binary<"NOT_EQUAL">},
};

}  // namespace

std::span<const Lowering> elementwise_lowerings() { return kLowerings; }

}  // namespace oned::onnx
