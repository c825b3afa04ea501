#include <cmath>

#include "core/import/onnx/call.h"
#include "core/import/onnx/quantization.h"
#include "core/import/onnx/scope.h"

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

Value* with(Emitter& e, std::string_view op, Value* x, double number) {
  return e.emit(op, {x, e.number(number, x)});
}

Value* select(Emitter& e, Value* condition, Value* a, Value* b) {
  return e.emit("SELECT_V2", {condition, a, b});
}

Values relu(Call& c, Emitter& e) {
  return {is_float(c.in()->dtype()) ? e.emit("RELU", {c.in()}) : with(e, "MAXIMUM", c.in(), 0)};
}

Values clip(Call& c, Emitter& e) {
  const auto bound = [&](const char* name, size_t input) {
    return c.attribute(name) != nullptr ? e.number(c.real(name, 0), c.in()) : c.optional(input);
  };
  Value *x = c.in(), *low = bound("min", 1), *high = bound("max", 2);
  const auto is = [](const Value* limit, double number) {
    return limit && limit->is_constant() && limit->type.elements() == 1 &&
           number_at(limit->view(), 0) == number;
  };
  if (x->dtype() == DType::kFloat32 && is(low, 0) && is(high, 6)) return {e.emit("RELU6", {x})};
  if (low != nullptr) x = e.emit("MAXIMUM", {x, low});
  return {high != nullptr ? e.emit("MINIMUM", {x, high}) : x};
}

Values hard_sigmoid(Call& c, Emitter& e) {
  Value* line = with(e, "ADD", with(e, "MUL", c.in(), c.real("alpha", 0.2F)), c.real("beta", 0.5F));
  return {with(e, "MINIMUM", e.emit("RELU", {line}), 1)};
}

Value* scaled_elu(Emitter& e, Value* x, float alpha) {
  Value* elu = e.emit("ELU", {x});
  return alpha == 1 ? elu : e.emit("LEAKY_RELU", {elu}, {{"alpha", alpha}});
}

Values elu(Call& c, Emitter& e) { return {scaled_elu(e, c.in(), c.real("alpha", 1))}; }

Values selu(Call& c, Emitter& e) {
  const float alpha = c.real("alpha", c.opset < 6 ? 1.6732F : 1.67326319F);
  return {with(e, "MUL", scaled_elu(e, c.in(), alpha),
               c.real("gamma", c.opset < 6 ? 1.0507F : 1.05070102F))};
}

Values celu(Call& c, Emitter& e) {
  const float alpha = c.real("alpha", 1);
  require(alpha > 0, "attribute alpha = ", alpha, " is not supported");
  return {with(e, "MUL", e.emit("ELU", {with(e, "DIV", c.in(), alpha)}), alpha)};
}

Values leaky_relu(Call& c, Emitter& e) {
  return {e.emit("LEAKY_RELU", {c.in()}, {{"alpha", c.real("alpha", 0.01F)}})};
}

Values prelu(Call& c, Emitter& e) {
  Value* slopes = c.in(1);
  // Before operator set 7, a vector of slopes went along the channels.
  if (c.opset < 7 && rank_of(slopes) == 1) {
    while (rank_of(slopes) + 1 < rank_of(c.in())) slopes = e.unsqueeze(slopes, -1);
  }
  return {e.emit("PRELU", {c.in(), slopes})};
}

Values gelu(Call& c, Emitter& e) {
  return {e.emit("GELU", {c.in()},
                 {{"approximate", int64_t{c.text("approximate", "none") == "tanh"}}})};
}

/// In a form that does not overflow.
Values softplus(Call& c, Emitter& e) {
  Value* small = e.emit("EXP", {e.emit("NEG", {e.emit("ABS", {c.in()})})});
  return {e.emit("ADD", {e.emit("LOG", {with(e, "ADD", small, 1)}), e.emit("RELU", {c.in()})})};
}

Values mish(Call& c, Emitter& e) {
  return {e.emit("MUL", {c.in(), e.emit("TANH", softplus(c, e))})};
}

Values softsign(Call& c, Emitter& e) {
  return {e.emit("DIV", {c.in(), with(e, "ADD", e.emit("ABS", {c.in()}), 1)})};
}

Values swish(Call& c, Emitter& e) {
  return {
      e.emit("MUL", {c.in(), e.emit("LOGISTIC", {with(e, "MUL", c.in(), c.real("alpha", 1))})})};
}

Values thresholded_relu(Call& c, Emitter& e) {
  return {select(e, with(e, "GREATER", c.in(), c.real("alpha", 1)), c.in(), e.number(0, c.in()))};
}

Values reciprocal(Call& c, Emitter& e) { return {e.emit("DIV", {e.number(1, c.in()), c.in()})}; }

Values tangent(Call& c, Emitter& e) {
  Value* sine = e.emit("SIN", {c.in()});
  return {e.emit("DIV", {sine, e.emit("COS", {c.in()})})};
}

Values arc_tangent(Call& c, Emitter& e) { return {e.emit("ATAN2", {c.in(), e.number(1, c.in())})}; }

Values is_nan(Call& c, Emitter& e) { return {e.emit("NOT_EQUAL", {c.in(), c.in()})}; }

Values is_infinite(Call& c, Emitter& e) {
  const auto is = [&](const char* side, double limit) {
    return with(e, "EQUAL", c.in(), c.integer(side, 1) != 0 ? limit : NAN);
  };
  return {
      e.emit("LOGICAL_OR", {is("detect_positive", INFINITY), is("detect_negative", -INFINITY)})};
}

Values mean(Call& c, Emitter& e) {
  return {with(e, "DIV", binary<"ADD">(c, e)[0], c.inputs().size())};
}

Values modulo(Call& c, Emitter& e) {
  if (c.integer("fmod", 0) == 0) return binary<"FLOOR_MOD">(c, e);
  Value* magnitude = e.emit("FLOOR_MOD", {e.emit("ABS", {c.in()}), e.emit("ABS", {c.in(1)})});
  return {select(e, with(e, "LESS", c.in(), 0), e.emit("NEG", {magnitude}), magnitude)};
}

Values power(Call& c, Emitter& e) {
  Value *x = c.in(), *exponent = c.in(1);
  c.pass_over("broadcast");
  require(is_float(x->dtype()) || is_integer(exponent->dtype()),
          "an integer's power needs an integer exponent");
  if (exponent->is_constant() && rank_of(exponent) <= rank_of(x) &&
      exponent->type.elements() == 1 && number_at(exponent->view(), 0) == 2) {
    return {e.emit("MUL", {x, x})};
  }
  return {e.emit("POW", {x, e.cast(exponent, x->dtype())})};
}

Values where(Call& c, Emitter& e) { return {select(e, c.in(0), c.in(1), c.in(2))}; }

Values cast(Call& c, Emitter& e) {
  for (const char* for_tiny_floats : {"saturate", "round_mode"}) c.pass_over(for_tiny_floats);
  const DType type = dtype_of(c.integer("to"));
  return {c.scope.widened(e.cast(c.in(), type))};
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

Values quantize(Call& c, Emitter& e) {
  c.only("block_size", 0);
  c.pass_over("saturate");
  const DType type = c.optional(2) ? c.in(2)->dtype() : dtype_of(c.integer("output_dtype", 2));
  c.pass_over("output_dtype");
  return {quantized(e, c.in(), {c.in(1), c.optional(2), c.integer("axis", 1)}, type)};
}

Values dequantize(Call& c, Emitter& e) {
  c.only("block_size", 0);
  return {dequantized(e, c.in(), {c.in(1), c.optional(2), c.integer("axis", 1)})};
}

template <Name kOp>
Values quantized_binary(Call& c, Emitter& e) {
  Value* a = dequantized(e, c.in(0), {c.in(1), c.optional(2)});
  Value* result = e.emit(kOp.text, {a, dequantized(e, c.in(3), {c.in(4), c.optional(5)})});
  return {quantized(e, result, {c.in(6), c.optional(7)}, c.in()->dtype())};
}

Values quantize_dynamically(Call& c, Emitter& e) {
  const Dims all = axes_between(0, rank_of(c.in()));
  Value* least = with(e, "MINIMUM", e.reduce("REDUCE_MIN", c.in(), all, false), 0);
  Value* range =
      e.emit("SUB", {with(e, "MAXIMUM", e.reduce("REDUCE_MAX", c.in(), all, false), 0), least});
  Value* scale =
      select(e, with(e, "EQUAL", range, 0), e.number(1, range), with(e, "DIV", range, 255));
  Value* zero = quantized(e, e.emit("NEG", {least}), {scale}, DType::kUInt8);
  return {quantized(e, c.in(), {scale, zero}, DType::kUInt8), scale, zero};
}

Values cast_like(Call& c, Emitter& e) {
  for (const char* for_tiny_floats : {"saturate", "round_mode"}) c.pass_over(for_tiny_floats);
  // Such a tensor is float32 by now, so the result would miss its rounding.
  require(!c.scope.import.has_halves || c.in(1)->dtype() != DType::kFloat32,
          "it is not supported among 16-bit floats");
  return {e.cast(c.in(), c.in(1)->dtype())};
}

Values shrink(Call& c, Emitter& e) {
  Value* x = c.in();
  const float limit = c.real("lambd", 0.5F), bias = c.real("bias", 0);
  Value* below = select(e, with(e, "LESS", x, -limit), with(e, "ADD", x, bias), e.number(0, x));
  return {select(e, with(e, "GREATER", x, limit), with(e, "SUB", x, bias), below)};
}

Values arc_sine_or_cosine(Call& c, Emitter& e) {
  Value *x = c.in(), *less = with(e, "ADD", e.emit("NEG", {x}), 1);
  Value* other = e.emit("SQRT", {e.emit("MUL", {less, with(e, "ADD", x, 1)})});
  return {e.emit("ATAN2", c.type() == "Asin" ? Values{x, other} : Values{other, x})};
}

constexpr Lowering kLowerings[] = {
    {"Acos", arc_sine_or_cosine},
    {"Asin", arc_sine_or_cosine},
    {"CastLike", cast_like, "not in a model with 16-bit floats"},
    {"Shrink", shrink},
    {"Abs", unary<"ABS">},
    {"Ceil", unary<"CEIL">},
    {"Cos", unary<"COS">},
    {"Erf", unary<"Erf">},
    {"Exp", unary<"EXP">},
    {"Floor", unary<"FLOOR">},
    {"HardSwish", unary<"HARD_SWISH">},
    {"Log", unary<"LOG">},
    {"Neg", unary<"NEG">},
    {"Not", unary<"LOGICAL_NOT">},
    {"Round", unary<"ROUND">},
    {"Sigmoid", unary<"LOGISTIC">},
    {"Sign", unary<"SIGN">},
    {"Sin", unary<"SIN">},
    {"Sqrt", unary<"SQRT">},
    {"Tanh", unary<"TANH">},
    {"Add", binary<"ADD">},
    {"And", binary<"LOGICAL_AND">},
    {"BitwiseXor", binary<"BITWISE_XOR">},
    {"Div", binary<"DIV">},
    {"Equal", binary<"EQUAL">},
    {"Greater", binary<"GREATER">},
    {"GreaterOrEqual", binary<"GREATER_EQUAL">},
    {"Less", binary<"LESS">},
    {"LessOrEqual", binary<"LESS_EQUAL">},
    {"Max", binary<"MAXIMUM">},
    {"Min", binary<"MINIMUM">},
    {"Mul", binary<"MUL">},
    {"Or", binary<"LOGICAL_OR">},
    {"Sub", binary<"SUB">},
    {"Sum", binary<"ADD">},
    {"Xor", binary<"NOT_EQUAL">},
    {"Atan", arc_tangent},
    {"Cast", cast},
    {"Celu", celu, "alpha is positive"},
    {"Clip", clip},
    {"DequantizeLinear", dequantize, "no blocks"},
    {"Dropout", dropout, "no training"},
    {"DynamicQuantizeLinear", quantize_dynamically},
    {"Elu", elu},
    {"Gelu", gelu},
    {"HardSigmoid", hard_sigmoid},
    {"Identity", identity},
    {"IsInf", is_infinite},
    {"IsNaN", is_nan},
    {"LeakyRelu", leaky_relu},
    {"Mean", mean},
    {"Mish", mish},
    {"Mod", modulo},
    {"PRelu", prelu},
    {"Pow", power, "no float exponent of an integer"},
    {"QuantizeLinear", quantize, "no blocks"},
    {"Reciprocal", reciprocal},
    {"Relu", relu},
    {"Selu", selu},
    {"Softplus", softplus},
    {"Softsign", softsign},
    {"Swish", swish},
    {"Tan", tangent},
    {"ThresholdedRelu", thresholded_relu},
    {"Where", where},
    {"com.microsoft.QLinearAdd", quantized_binary<"ADD">},
    {"com.microsoft.QLinearMul", quantized_binary<"MUL">},
};

}  // namespace

std::span<const Lowering> elementwise_lowerings() { return kLowerings; }

}  // namespace oned::onnx
