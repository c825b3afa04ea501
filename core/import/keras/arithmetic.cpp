#include "core/import/common/elementary.h"
#include "core/import/keras/call.h"

namespace oned::keras {

Values promoted(Emitter& e, Values operands) {
  DType type = DType::kBool;
  for (const Value* operand : operands) {
    const DType own = is_float(operand->dtype()) ? DType::kFloat32 : operand->dtype();
    const bool is_wider =
        type == DType::kBool || (!is_float(type) && element_size(own) > element_size(type));
    if (is_float(own) || is_wider) type = own;
  }
  for (Value*& operand : operands) operand = e.cast(operand, type);
  return operands;
}

namespace {

// Operators between layers that compute. Keras 3 passes tensors by position and has the rest among
// its settings. Keras 2 passes all but the first by TensorFlow's keywords.

/// A number takes the type of the tensor beside it.
Values pair_of(Call& c, const Item& a, const Item& b) {
  return promoted(c.e, {c.operand(a, b.value), c.operand(b, a.value)});
}

Values two_operands(Call& c) { return pair_of(c, c.argument(0, "x1"), c.argument(1, "x2 y b")); }

Values two_reals(Call& c) {
  Values operands = two_operands(c);
  for (Value*& operand : operands) operand = c.e.cast(operand, DType::kFloat32);
  return operands;
}

Values unary(Call& c, std::string_view op) { return {c.e.emit(op, promoted(c.e, {c.in()}))}; }

Values real_unary(Call& c, std::string_view op) { return {c.e.emit(op, {c.x()})}; }

Values binary(Call& c, std::string_view op) { return {c.e.emit(op, two_operands(c))}; }

Values logical(Call& c, std::string_view op) {
  Values operands = op == "LOGICAL_NOT" ? Values{c.in()} : two_operands(c);
  for (Value*& operand : operands) operand = c.e.cast(operand, DType::kBool);
  return {c.e.emit(op, operands)};
}

Values divide_no_nan(Call& c) {
  const Values operands = two_reals(c);
  return {masked(c.e, with(c.e, "NOT_EQUAL", operands[1], 0), c.e.emit("DIV", operands))};
}

Values raise(Call& c) {
  const Values operands = two_operands(c);
  const Item& exponent = c.argument(1, "x2 y");
  const bool is_simple = exponent.is_number() && is_float(operands[0]->dtype());
  return {is_simple ? power(c.e, operands[0], exponent.real()) : c.e.emit("POW", operands)};
}

Values sum_all(Call& c) {
  Values terms;
  for (const Item& input : c.inputs()) terms.push_back(input.value);
  return {terms.size() == 1 ? terms[0] : c.e.emit("ADD_N", terms)};
}

Values clip_values(Call& c) {
  Value* x = promoted(c.e, {c.in()})[0];
  const Item &low = c.argument(1, "x_min clip_value_min"),
             &high = c.argument(2, "x_max clip_value_max");
  if (low.is_number() && high.is_number()) return {clip(c.e, x, low.real(), high.real())};
  x = c.e.emit("MAXIMUM", promoted(c.e, {x, c.operand(low, x)}));
  return {c.e.emit("MINIMUM", promoted(c.e, {x, c.operand(high, x)}))};
}

Values round_values(Call& c) {
  const double factor = std::pow(10, c.get("decimals").integer(0));
  return {with(c.e, "DIV", c.e.emit("ROUND", {with(c.e, "MUL", c.x(), factor)}), factor)};
}

Values logarithm(Call& c, double base) {
  return {with(c.e, "DIV", c.e.emit("LOG", {c.x()}), std::log(base))};
}

Values where(Call& c) {
  Values operands = pair_of(c, c.argument(1, "x1 x"), c.argument(2, "x2 y"));
  operands.insert(operands.begin(), c.e.cast(c.in(), DType::kBool));
  return {c.e.emit("SELECT_V2", operands)};
}

Values cast(Call& c) {
  Item type = c.get("dtype DstT");
  if (!type) return {c.in()};
  if (type.text.starts_with("DT_"))
    type.text = type.text == "DT_FLOAT" ? "float32" : snake_case(type.text.substr(3));
  return {c.e.cast(c.in(), dtype_in(type))};
}

Dims reduced_axes(Call& c) {
  const Item& axes = c.argument(1, "axis");
  return axes ? Call::axes(axes, c.in()) : axes_between(0, rank_of(c.in()));
}

bool keeps_axes(Call& c) { return c.get("keepdims keep_dims").flag(); }

Value* reduced(Call& c, std::string_view op, Value* x) {
  return c.e.reduce(op, x, reduced_axes(c), keeps_axes(c));
}

Values reduce(Call& c, std::string_view op) {
  const bool is_logical = op == "REDUCE_ANY" || op == "REDUCE_ALL";
  Value* x = is_logical ? c.e.cast(c.in(), DType::kBool) : promoted(c.e, {c.in()})[0];
  if (op == "MEAN" && c.is_keras3()) x = c.x();
  if (op == "SUM" && x->dtype() == DType::kBool) x = c.e.cast(x, DType::kInt32);
  return {reduced(c, op, x)};
}

Value* variance(Call& c) {
  Value* x = c.x();
  return reduced(c, "MEAN",
                 power(c.e, c.e.emit("SUB", {x, c.e.reduce("MEAN", x, reduced_axes(c))}), 2));
}

Values log_sum_exp(Call& c) {
  Value *x = c.x(), *most = c.e.reduce("REDUCE_MAX", x, reduced_axes(c));
  Value* rest = c.e.emit("LOG", {reduced(c, "SUM", c.e.emit("EXP", {c.e.emit("SUB", {x, most})}))});
  return {c.e.emit("ADD", {rest, reduced(c, "REDUCE_MAX", most)})};
}

Values arg_extreme(Call& c, std::string_view op) {
  const Item& axis = c.argument(1, "axis dimension");
  const bool flattens = !axis && c.is_keras3();
  require(!flattens || !keeps_axes(c), "keepdims needs an axis");
  Value* x = flattens ? c.e.reshape(c.in(), {-1}) : c.in();
  const int along = normalize_axis(axis.integer(0), rank_of(x));
  const DType type = c.get("output_type") ? dtype_in(c.get("output_type"))
                     : c.is_keras3()      ? DType::kInt32
                                          : DType::kInt64;
  Value* place = place_of(c.e, op, x, along, type);
  return {keeps_axes(c) ? c.e.unsqueeze(place, along) : place};
}

Values cumulative_sum(Call& c) {
  const Item& axis = c.get("axis");
  Value* x = !axis && c.is_keras3() ? c.e.reshape(c.in(), {-1}) : c.in();
  if (c.get("dtype")) x = c.e.cast(x, dtype_in(c.get("dtype")));
  return {c.e.emit("CUMSUM", {x, c.e.scalar(axis.integer(0), DType::kInt32)},
                   {{"exclusive", int64_t{c.get("exclusive").flag()}},
                    {"reverse", int64_t{c.get("reverse").flag()}}})};
}

Values top_k(Call& c) {
  c.pass_over("sorted is_stable");
  if (c.get("index_type").word("int32") != "int32") c.get("index_type").refuse();
  return largest(c.e, c.in(), c.get("k").integer(1));
}

Values normalize(Call& c) {
  if (c.get("order").integer(2) != 2) c.get("order").refuse();
  const double least =
      c.is_keras3() ? std::pow(c.get("epsilon").real(1e-7), 2) : c.get("epsilon").real(1e-12);
  return {unit_length(c.e, c.x(), reduced_axes(c), least)};
}

Values matmul(Call& c) {
  Values operands = two_reals(c);
  const auto swaps = [&](std::string_view side) {
    return c.get(concat("transpose_", side)).flag() != c.get(concat("adjoint_", side)).flag();
  };
  Value *a = swaps("a") ? c.e.swap_axes(operands[0], -1, -2) : operands[0],
        *b = swaps("b") ? c.e.swap_axes(operands[1], -1, -2) : operands[1];
  if (rank_of(b) == 1) return {einsum(c.e, "...k,k->...", a, b)};
  if (rank_of(a) == 1) return {einsum(c.e, "k,...kn->...n", a, b)};
  if (rank_of(b) == 2) return {einsum(c.e, "...k,kn->...n", a, b)};
  require(c.layer.type != "Dot", "a second operand past rank 2 is not supported");
  return {c.e.emit("BATCH_MATMUL", {a, b})};
}

Values einsum_operator(Call& c) {
  const Values operands = two_reals(c);
  return {einsum(c.e, c.get("subscripts").word(), operands[0], operands[1])};
}

Values average(Call& c) { return {reduced(c, "MEAN", c.x())}; }

constexpr Lowering kLowerings[] = {
    {"abs absolute", [](Call& c) { return unary(c, "ABS"); }},
    {"negative neg", [](Call& c) { return unary(c, "NEG"); }},
    {"sign", [](Call& c) { return unary(c, "SIGN"); }},
    {"ceil", [](Call& c) { return real_unary(c, "CEIL"); }},
    {"cos", [](Call& c) { return real_unary(c, "COS"); }},
    {"erf", [](Call& c) { return real_unary(c, "Erf"); }},
    {"floor", [](Call& c) { return real_unary(c, "FLOOR"); }},
    {"log", [](Call& c) { return real_unary(c, "LOG"); }},
    {"rsqrt", [](Call& c) { return real_unary(c, "RSQRT"); }},
    {"sin", [](Call& c) { return real_unary(c, "SIN"); }},
    {"sqrt", [](Call& c) { return real_unary(c, "SQRT"); }},
    {"log2", [](Call& c) { return logarithm(c, 2); }},
    {"log10", [](Call& c) { return logarithm(c, 10); }},
    {"log1p", [](Call& c) -> Values { return {log1p(Term(c.e, c.x()))}; }},
    {"reciprocal", [](Call& c) -> Values { return {reciprocal(Term(c.e, c.x()))}; }},
    {"square", [](Call& c) -> Values { return {power(c.e, promoted(c.e, {c.in()})[0], 2)}; }},
    {"round", round_values},
    {"add add_v2", [](Call& c) { return binary(c, "ADD"); }},
    {"subtract sub", [](Call& c) { return binary(c, "SUB"); }},
    {"multiply mul", [](Call& c) { return binary(c, "MUL"); }},
    {"divide true_divide truediv real_div realdiv",
     [](Call& c) -> Values { return {c.e.emit("DIV", two_reals(c))}; }},
    {"divide_no_nan", divide_no_nan},
    {"floor_divide floor_div floordiv", [](Call& c) { return binary(c, "FLOOR_DIV"); }},
    {"mod floormod", [](Call& c) { return binary(c, "FLOOR_MOD"); }},
    {"maximum", [](Call& c) { return binary(c, "MAXIMUM"); }},
    {"minimum", [](Call& c) { return binary(c, "MINIMUM"); }},
    {"squared_difference", [](Call& c) { return binary(c, "SQUARED_DIFFERENCE"); }},
    {"arctan2", [](Call& c) -> Values { return {c.e.emit("ATAN2", two_reals(c))}; }},
    {"power pow", raise},
    {"add_n", sum_all},
    {"equal", [](Call& c) { return binary(c, "EQUAL"); }},
    {"not_equal", [](Call& c) { return binary(c, "NOT_EQUAL"); }},
    {"greater", [](Call& c) { return binary(c, "GREATER"); }},
    {"greater_equal", [](Call& c) { return binary(c, "GREATER_EQUAL"); }},
    {"less", [](Call& c) { return binary(c, "LESS"); }},
    {"less_equal", [](Call& c) { return binary(c, "LESS_EQUAL"); }},
    {"logical_and", [](Call& c) { return logical(c, "LOGICAL_AND"); }},
    {"logical_not", [](Call& c) { return logical(c, "LOGICAL_NOT"); }},
    {"logical_or", [](Call& c) { return logical(c, "LOGICAL_OR"); }},
    {"logical_xor", [](Call& c) { return logical(c, "NOT_EQUAL"); }},
    {"cast convert_to_tensor", cast},
    {"clip clip_by_value", clip_values},
    {.names = "where", .lower = where, .limits = "with three operands"},
    {"all reduce_all", [](Call& c) { return reduce(c, "REDUCE_ALL"); }},
    {"any reduce_any", [](Call& c) { return reduce(c, "REDUCE_ANY"); }},
    {"max amax reduce_max", [](Call& c) { return reduce(c, "REDUCE_MAX"); }},
    {"min amin reduce_min", [](Call& c) { return reduce(c, "REDUCE_MIN"); }},
    {"mean reduce_mean", [](Call& c) { return reduce(c, "MEAN"); }},
    {"prod reduce_prod", [](Call& c) { return reduce(c, "REDUCE_PROD"); }},
    {"sum reduce_sum", [](Call& c) { return reduce(c, "SUM"); }},
    {.names = "average", .lower = average, .limits = "without weights"},
    {"var reduce_variance", [](Call& c) -> Values { return {variance(c)}; }},
    {"std reduce_std", [](Call& c) -> Values { return {power(c.e, variance(c), 0.5)}; }},
    {"logsumexp reduce_logsumexp", log_sum_exp},
    {"argmax", [](Call& c) { return arg_extreme(c, "ARG_MAX"); }},
    {"argmin", [](Call& c) { return arg_extreme(c, "ARG_MIN"); }},
    {"cumsum", cumulative_sum},
    {"top_k", top_k},
    {.names = "normalize l2_normalize", .lower = normalize, .limits = "of order 2"},
    {"matmul linalg.matmul", matmul},
    {.names = "dot", .lower = matmul, .limits = "with a vector or a matrix"},
    {.names = "einsum", .lower = einsum_operator, .limits = "of two operands, with `->`"},
};

}  // namespace

std::span<const Lowering> arithmetic_operators() { return kLowerings; }

}  // namespace oned::keras
