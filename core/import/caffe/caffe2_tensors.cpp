#include "core/import/caffe/call.h"
#include "core/ir/evaluation.h"

namespace oned::caffe {
namespace {

// Caffe2's fillers, and its operators that treat all axes alike.

std::vector<int64_t> filler_shape(Call& c) {
  const Dims sizes = c.integers("shape");
  return {sizes.begin(), sizes.end()};
}

Message filler_values(Call& c) {
  const std::optional<Message> values = c.argument("values");
  require(values.has_value() && c.inputs.empty(), "it needs the argument values, and no input");
  return *values;
}

Values given_floats(Call& c) {
  return {constant_of(c.e, DType::kFloat32, filler_shape(c), filler_values(c).floats())};
}

Value* given_integers(Call& c) {
  return constant_of(c.e, DType::kInt64, filler_shape(c),
                     Bytes::of(filler_values(c).integers("ints")));
}

Value* dequantized(Call& c, Value* codes) {
  Value* steps = with(c.e, "SUB", c.e.cast(codes, DType::kFloat32), c.real("Y_zero_point", 0));
  return with(c.e, "MUL", steps, c.real("Y_scale", 1));
}

Values given_bytes(Call& c) {
  return {dequantized(
      c, constant_of(c.e, DType::kUInt8, filler_shape(c), Bytes::of(filler_values(c).text("s"))))};
}

Values constant_fill(Call& c) {
  constexpr int64_t kFloat = 1, kInt32 = 2, kInt64 = 10;
  const int64_t code = c.integer("dtype", kFloat);
  require(code == kFloat || code == kInt32 || code == kInt64, "argument dtype = ", code,
          " is not supported");
  const DType type = code == kFloat   ? DType::kFloat32
                     : code == kInt32 ? DType::kInt32
                                      : DType::kInt64;
  Value* sizes = c.inputs.empty() ? c.e.integers(c.integers("shape")) : c.e.sizes(c.in());
  Value* y = filled(c.e, c.real("value", 0), type, sizes);
  // It may be a weight, which backends need as a constant.
  constexpr int64_t kMaxStored = 1 << 24;
  if (!y->is_constant() && y->shape().is_static() && y->type.elements() <= kMaxStored)
    return {c.e.constant(fold(*y->producer())[0])};
  return {y};
}

Values arithmetic(Call& c, std::string_view op) {
  Value *a = c.in(), *b = c.in(1);
  const int64_t axis = c.integer("axis", -1);
  if (c.integer("broadcast", 0) != 0 && axis != -1)
    b = with_trailing_axes(c.e, b, rank_of(a) - c.axis(axis));
  return {c.e.emit(op, {a, b})};
}

Values combine(Call& c, std::string_view op) {
  Value* y = c.in();
  for (Value* x : std::span(c.inputs).subspan(1)) y = c.e.emit(op, {y, x});
  return {y};
}

/// As a matrix, whose columns start at the axis in the argument `name`.
Value* as_matrix(Call& c, Value* x, std::string_view name) {
  const int64_t given = c.integer(name, 1);
  const int rank = rank_of(x), axis = given == rank ? rank : normalize_axis(given, rank);
  return merge_axes(c.e, merge_axes(c.e, x, axis, rank), 0, axis);
}

Values fully_connected(Call& c) {
  Value* x = merge_axes(c.e, c.in(), c.axis(c.integer("axis", 1)), rank_of(c.in()));
  return {dense(c.e, x, as_matrix(c, c.in(1), "axis_w"), c.optional(2))};
}

Values reshape(Call& c) {
  const Value* given = c.optional(1);
  if (given != nullptr && !given->is_constant()) return {c.e.reshape(c.in(), c.in(1))};
  require(given == nullptr || is_integer(given->dtype()), "its shape must hold integers");
  return {reshape_axes(c.e, c.in(), 0, rank_of(c.in()),
                       given ? to_dims(given->view()) : c.integers("shape"))};
}

Values transpose(Call& c) {
  Dims order = c.integers("axes");
  for (int axis = order.empty() ? rank_of(c.in()) : 0; axis-- > 0;) order.push_back(axis);
  return {c.e.transpose(c.in(), order)};
}

Values squeeze_or_expand(Call& c) {
  const Dims given = c.integers("dims");
  const std::set<int64_t> axes(given.begin(), given.end());
  Value* x = c.in();
  if (c.layer.type == "Squeeze")
    return {c.e.emit("SQUEEZE", {x}, {{"squeeze_dims", std::vector(axes.begin(), axes.end())}})};
  for (const int64_t axis : axes) x = c.e.unsqueeze(x, static_cast<int>(axis));
  return {x};
}

Values dropout(Call& c) {
  require(c.integer("is_test", 1) != 0, "it is in training mode; export the net with is_test = 1");
  return {c.in()};
}

Values unary(Call& c, std::string_view op) { return {c.e.emit(op, {c.in()})}; }

Values unchanged(Call& c) { return {c.in()}; }

Values softmax_rows(Call& c) {
  return {softmax(c.e, c.in(), axes_between(c.axis(c.integer("axis", 1)), rank_of(c.in())))};
}

constexpr Lowering kLowerings[] = {
    {"ConstantFill", constant_fill, "float32, int32 or int64"},
    {"GivenTensorFill", given_floats},
    {"GivenTensorBoolFill",
     [](Call& c) -> Values { return {c.e.cast(given_integers(c), DType::kBool)}; }},
    {"GivenTensorIntFill",
     [](Call& c) -> Values { return {c.e.cast(given_integers(c), DType::kInt32)}; }},
    {"GivenTensorInt64Fill", [](Call& c) -> Values { return {given_integers(c)}; }},
    {"Int8GivenTensorFill", given_bytes, "becomes float32"},
    {"Int8GivenIntTensorFill",
     [](Call& c) -> Values { return {dequantized(c, given_integers(c))}; }, "becomes float32"},
    {"Add", [](Call& c) { return arithmetic(c, "ADD"); }},
    {"Div", [](Call& c) { return arithmetic(c, "DIV"); }},
    {"Mul", [](Call& c) { return arithmetic(c, "MUL"); }},
    {"Sub", [](Call& c) { return arithmetic(c, "SUB"); }},
    {"Max", [](Call& c) { return combine(c, "MAXIMUM"); }},
    {"Sum", [](Call& c) { return combine(c, "ADD"); }},
    {"Scale", [](Call& c) -> Values { return {with(c.e, "MUL", c.in(), c.real("scale", 1))}; }},
    {"Clip",
     [](Call& c) -> Values {
       return {clip(c.e, c.in(), c.real("min", -INFINITY), c.real("max", INFINITY))};
     }},
    {"Elu", [](Call& c) -> Values { return {elu(c.e, c.in(), c.real("alpha", 1))}; }},
    {"LeakyRelu",
     [](Call& c) -> Values {
       return {c.e.emit("LEAKY_RELU", {c.in()}, {{"alpha", c.real("alpha", 0.01F)}})};
     }},
    {"Relu", [](Call& c) { return unary(c, "RELU"); }},
    {"Sigmoid", [](Call& c) { return unary(c, "LOGISTIC"); }},
    {"Tanh", [](Call& c) { return unary(c, "TANH"); }},
    {"Softmax", softmax_rows},
    {"FC", fully_connected},
    {"Flatten", [](Call& c) -> Values { return {as_matrix(c, c.in(), "axis")}; }},
    {"Reshape", reshape},
    {"Transpose", transpose},
    {"NCHW2NHWC", [](Call& c) -> Values { return {move_axis(c.e, c.in(), 1, -1)}; }},
    {"NHWC2NCHW", [](Call& c) -> Values { return {move_axis(c.e, c.in(), -1, 1)}; }},
    {"ExpandDims", squeeze_or_expand},
    {"Squeeze", squeeze_or_expand},
    {"Dropout", dropout, "no training"},
    {"Alias", unchanged},
    {"Copy", unchanged},
    {"StopGradient", unchanged},
};

}  // namespace

std::span<const Lowering> caffe2_tensor_operators() { return kLowerings; }

}  // namespace oned::caffe
