#include <cmath>

#include "core/import/onnx/call.h"

namespace oned::onnx {
namespace {

/// `finish(reduce(prepare(x)))`, where each is an operator's name or empty.
Values reduce(Call& c, Emitter& e, std::string_view op, std::string_view prepare = "",
              std::string_view finish = "") {
  const bool keeps = c.integer("keepdims", 1) != 0,
             may_skip = c.integer("noop_with_empty_axes", 0) != 0;
  Value* x = c.in();
  if (!prepare.empty()) x = prepare == "MUL" ? e.emit("MUL", {x, x}) : e.emit(prepare, {x});
  if (x->dtype() == DType::kBool)
    op = op == "REDUCE_MAX" ? "REDUCE_ANY" : op == "REDUCE_MIN" ? "REDUCE_ALL" : op;
  Value* given = c.optional(1);
  if (given && !given->is_constant() && size_of(given, 0) > 0) {
    x = e.emit(op, {x, e.cast(given, DType::kInt32)}, {{"keep_dims", int64_t{keeps}}});
  } else {
    Dims axes = given && !given->is_constant() ? Dims() : c.list("axes", 1).value_or(Dims());
    if (axes.empty() && !may_skip) axes = axes_between(0, rank_of(x));
    if (!axes.empty()) x = e.reduce(op, x, axes, keeps);
  }
  return {finish.empty() ? x : e.emit(finish, {x})};
}

Values arg_extreme(Call& c, Emitter& e) {
  const int axis = c.axis(c.in(), 0);
  const bool takes_last = c.integer("select_last_index", 0) != 0;
  Value* x = takes_last ? e.emit("REVERSE_V2", {c.in(), e.integers({axis})}) : c.in();
  Value* place =
      e.emit_many(c.type() == "ArgMax" ? "ARG_MAX" : "ARG_MIN", {x, e.scalar(axis, DType::kInt32)},
                  {{"output_type", static_cast<int64_t>(DType::kInt64)}},
                  {{DType::kInt64, Shape::unranked()}})[0];
  if (takes_last) {
    Value* length = e.cast(e.reshape(e.sizes(x, axis, axis + 1), Dims{}), DType::kInt64);
    place = e.emit("SUB", {e.emit("SUB", {length, e.number(1, length)}), place});
  }
  return {c.integer("keepdims", 1) != 0 ? e.unsqueeze(place, axis) : place};
}

Values cumulative_sum(Call& c, Emitter& e) {
  return {e.emit("CUMSUM", {c.in(), e.reshape(e.cast(c.in(1), DType::kInt32), Dims{})},
                 {{"exclusive", c.integer("exclusive", 0)}, {"reverse", c.integer("reverse", 0)}})};
}

Values global_pool(Call& c, Emitter& e) {
  return {e.reduce(c.type() == "GlobalMaxPool" ? "REDUCE_MAX" : "MEAN", c.in(),
                   axes_between(2, rank_of(c.in())))};
}

Values softmax(Call& c, Emitter& e) {
  const std::string_view op = c.type() == "Softmax" ? "SOFTMAX" : "LOG_SOFTMAX";
  Value* x = c.in();
  const int axis = c.axis(x, c.opset < 13 ? 1 : -1), last = rank_of(x) - 1;
  if (c.opset >= 13 || axis == last)
    return {e.swap_axes(e.emit(op, {e.swap_axes(x, axis, last)}), axis, last)};
  // The older form takes all the axes from this one on together.
  Value* rows = e.reshape(x, e.join({e.sizes(x, 0, axis), e.product_of_sizes(x, axis, last + 1)}));
  return {e.reshape(e.emit(op, {rows}), e.sizes(x))};
}

/// A vector, in a shape that broadcasts along axis 1 of `x`.
Value* per_channel(Emitter& e, Value* vector, const Value* x) {
  Dims shape = Dims::filled(std::max(rank_of(x) - 1, 1), 1);
  shape[0] = -1;
  return e.reshape(vector, shape);
}

Value* inverse_root(Emitter& e, Value* x, float epsilon) {
  return e.emit("RSQRT", {e.emit("ADD", {x, e.number(epsilon, x)})});
}

Values batch_norm(Call& c, Emitter& e) {
  for (const char* name : {"momentum", "is_test"}) c.pass_over(name);
  c.only("spatial", 1);
  c.only("training_mode", 0);
  Value* factor = e.emit("MUL", {c.in(1), inverse_root(e, c.in(4), c.real("epsilon", 1e-5F))});
  Value* shift = e.emit("SUB", {c.in(2), e.emit("MUL", {c.in(3), factor})});
  return {e.emit("ADD", {e.emit("MUL", {c.in(), per_channel(e, factor, c.in())}),
                         per_channel(e, shift, c.in())})};
}

/// The standardized values, their mean, and the inverse of their deviation.
Values standardize(Emitter& e, Value* x, const Dims& axes, float epsilon) {
  Value* mean = e.reduce("MEAN", x, axes);
  Value* centred = e.emit("SUB", {x, mean});
  Value* inverse =
      inverse_root(e, e.reduce("MEAN", e.emit("MUL", {centred, centred}), axes), epsilon);
  return {e.emit("MUL", {centred, inverse}), mean, inverse};
}

Value* scale_and_shift(Emitter& e, Value* x, Value* scale, Value* shift) {
  x = e.emit("MUL", {x, scale});
  return shift != nullptr ? e.emit("ADD", {x, shift}) : x;
}

Values layer_norm(Call& c, Emitter& e) {
  c.only("stash_type", 1);
  Values results = standardize(e, c.in(), axes_between(c.axis(c.in(), -1), rank_of(c.in())),
                               c.real("epsilon", 1e-5F));
  results[0] = scale_and_shift(e, results[0], c.in(1), c.optional(2));
  return results;
}

Values rms_norm(Call& c, Emitter& e) {
  c.only("stash_type", 1);
  Value* x = c.in();
  Value* power = e.reduce("MEAN", e.emit("MUL", {x, x}), axes_between(c.axis(x, -1), rank_of(x)));
  return {scale_and_shift(e, e.emit("MUL", {x, inverse_root(e, power, c.real("epsilon", 1e-5F))}),
                          c.in(1), nullptr)};
}

Values instance_norm(Call& c, Emitter& e) {
  Value* x = c.in();
  const float epsilon = c.real("epsilon", 1e-5F);
  if (rank_of(x) == 4) {
    Value* y = e.emit("INSTANCE_NORM", {e.transpose(x, {0, 2, 3, 1}), c.in(1), c.in(2)},
                      {{"epsilon", epsilon}});
    return {e.transpose(y, {0, 3, 1, 2})};
  }
  Value* standard = standardize(e, x, axes_between(2, rank_of(x)), epsilon)[0];
  Value* scale = per_channel(e, c.in(1), x);
  return {scale_and_shift(e, standard, scale, per_channel(e, c.in(2), x))};
}

Values group_norm(Call& c, Emitter& e) {
  c.only("stash_type", 1);
  Value* x = c.in();
  Value* groups =
      e.reshape(x, e.join({e.sizes(x, 0, 1), e.integers({c.integer("num_groups"), -1})}));
  groups = standardize(e, groups, {2}, c.real("epsilon", 1e-5F))[0];
  // Operator set 18 has a scale and a bias for each group, and later ones for each channel.
  Value* standard = c.opset < 21 ? groups : e.reshape(groups, e.sizes(x));
  Value* scale = per_channel(e, c.in(1), standard);
  Value* y = scale_and_shift(e, standard, scale, per_channel(e, c.in(2), standard));
  return {c.opset < 21 ? e.reshape(y, e.sizes(x)) : y};
}

Values local_response(Call& c, Emitter& e) {
  const int64_t size = c.integer("size");
  require(size > 0 && size % 2 == 1, "attribute size = ", size, " is not supported");
  Value* y = e.emit("LOCAL_RESPONSE_NORMALIZATION", {e.transpose(c.in(), {0, 2, 3, 1})},
                    {{"radius", size / 2},
                     {"bias", c.real("bias", 1)},
                     {"beta", c.real("beta", 0.75F)},
                     {"alpha", c.real("alpha", 1e-4F) / static_cast<float>(size)}});
  return {e.transpose(y, {0, 3, 1, 2})};
}

Values hardmax(Call& c, Emitter& e) {
  require(c.opset >= 13, "the form before operator set 13 is not supported");
  Value* x = c.in();
  const int axis = c.axis(x, -1);
  Value* place = e.emit_many("ARG_MAX", {x, e.scalar(axis, DType::kInt32)}, {},
                             {{DType::kInt32, Shape::unranked()}})[0];
  return e.emit_many(
      "ONE_HOT",
      {place, e.reshape(e.sizes(x, axis, axis + 1), Dims{}), e.number(1, x), e.number(0, x)},
      {{"axis", axis}}, {{x->dtype(), Shape::unranked()}});
}

Values lp_norm(Call& c, Emitter& e) {
  Value* x = c.in();
  const int64_t order = c.integer("p", 2);
  require(order == 1 || order == 2, "attribute p cannot be ", order);
  Value* length =
      e.reduce("SUM", order == 1 ? e.emit("ABS", {x}) : e.emit("MUL", {x, x}), {c.axis(x, -1)});
  if (order == 2) length = e.emit("SQRT", {length});
  return {e.emit("DIV", {x, e.emit("SELECT_V2", {e.emit("EQUAL", {length, e.number(0, x)}),
                                                 e.number(1, x), length})})};
}

constexpr Lowering kLowerings[] = {
    {"Hardmax", hardmax, "from operator set 13"},
    {"LpNormalization", lp_norm},
    {"ArgMax", arg_extreme},
    {"ArgMin", arg_extreme},
    {"BatchNormalization", batch_norm, "no training"},
    {"CumSum", cumulative_sum},
    {"GlobalAveragePool", global_pool},
    {"GlobalMaxPool", global_pool},
    {"GroupNormalization", group_norm},
    {"InstanceNormalization", instance_norm},
    {"LRN", local_response, "images, and an odd size"},
    {"LayerNormalization", layer_norm},
    {"LogSoftmax", softmax},
    {"RMSNormalization", rms_norm},
    {"ReduceL1", [](Call& c, Emitter& e) { return reduce(c, e, "SUM", "ABS"); }},
    {"ReduceL2", [](Call& c, Emitter& e) { return reduce(c, e, "SUM", "MUL", "SQRT"); }},
    {"ReduceLogSum", [](Call& c, Emitter& e) { return reduce(c, e, "SUM", "", "LOG"); }},
    {"ReduceMax", [](Call& c, Emitter& e) { return reduce(c, e, "REDUCE_MAX"); }},
    {"ReduceMean", [](Call& c, Emitter& e) { return reduce(c, e, "MEAN"); }},
    {"ReduceMin", [](Call& c, Emitter& e) { return reduce(c, e, "REDUCE_MIN"); }},
    {"ReduceProd", [](Call& c, Emitter& e) { return reduce(c, e, "REDUCE_PROD"); }},
    {"ReduceSum", [](Call& c, Emitter& e) { return reduce(c, e, "SUM"); }},
    {"ReduceSumSquare", [](Call& c, Emitter& e) { return reduce(c, e, "SUM", "MUL"); }},
    {"Softmax", softmax},
};

}  // namespace

std::span<const Lowering> reduction_lowerings() { return kLowerings; }

}  // namespace oned::onnx
