#include "core/import/keras/call.h"
#include "core/ops/einsum.h"

namespace oned::keras {

Value* einsum(Emitter& e, const std::string& equation, Value* a, Value* b) {
  const Einsum::Labels labels = Einsum{equation}.labels({rank_of(a), rank_of(b)});
  return contract(e, {a, labels.inputs[0]}, {b, labels.inputs[1]}, labels.output);
}

Value* unit_length(Emitter& e, Value* x, const Dims& axes, double least_square) {
  Value* square = e.reduce("SUM", power(e, x, 2), axes);
  return e.emit("MUL", {x, power(e, with(e, "MAXIMUM", square, least_square), -0.5)});
}

namespace {

// Dense layers, embeddings and normalizations.

Dim count_in(const Item& setting) {
  if (setting.integer() < 1) setting.refuse();
  return setting.integer();
}

Values dense_layer(Call& c) {
  Value* x = c.x();
  require(rank_of(x) > 0, "its input is a scalar");
  const Dim units = count_in(c.get("units"));
  Value* kernel = c.e.swap_axes(c.weight({x->shape().back(), units}), 0, 1);
  return {c.activate(c.e, c.get("activation"),
                     dense(c.e, x, kernel, c.weight_if("use_bias", {units})))};
}

Values einsum_dense(Call& c) {
  c.pass_over("output_shape");  // The kernel's shape says the same.
  Value* y = einsum(c.e, c.get("equation").word(), c.x(), c.weight(Shape::unranked()));
  if (c.get("bias_axes")) y = c.e.emit("ADD", {y, c.weight(Shape::unranked())});
  return {c.activate(c.e, c.get("activation"), y)};
}

WeightGroups einsum_weights(const Layer& layer, Version /*version*/) {
  return {{layer.config["bias_axes"] ? 2 : 1}};
}

Values embedding(Call& c) {
  c.pass_over("input_length sparse");
  Value* ids = kIndexTypes.contains(c.in()->dtype()) ? c.in() : c.e.cast(c.in(), DType::kInt32);
  if (c.get("mask_zero").flag()) c.masks = {with(c.e, "NOT_EQUAL", ids, 0)};
  return {c.e.emit("GATHER",
                   {c.weight({count_in(c.get("input_dim")), count_in(c.get("output_dim"))}), ids})};
}

Shape sizes_along(const Value* x, const Dims& axes) {
  Shape sizes;
  for (const int64_t axis : axes) sizes.push_back(x->shape()[static_cast<int>(axis)]);
  return sizes;
}

/// The next weight, which has the sizes of these axes of `x`, in a shape that broadcasts so.
Value* weight_along(Call& c, const Dims& axes, const Value* x, bool is_there = true) {
  if (!is_there) return nullptr;
  const Shape sizes = sizes_along(x, axes);
  // Keras 2 keeps a batch normalization's other axes, where it has several.
  if (axes.size() > 1 && c.layer.type == "BatchNormalization")
    return c.weight(Shape::unknown(rank_of(x)));
  return along(c.e, c.weight(sizes), axes, x);
}

Dims axes_of(Call& c, const Value* x) {
  return c.get("axis") ? Call::axes(c.get("axis"), x) : Dims{rank_of(x) - 1};
}

Values batch_normalization(Call& c) {
  c.pass_over(
      "momentum renorm renorm_clipping renorm_momentum synchronized virtual_batch_size fused");
  Value* x = c.x();
  const Dims axes = axes_of(c, x);
  const BatchStatistics statistics = {weight_along(c, axes, x, c.get("scale").flag(true)),
                                      weight_along(c, axes, x, c.get("center").flag(true)),
                                      weight_along(c, axes, x), weight_along(c, axes, x)};
  return {batch_norm(c.e, x, statistics, c.get("epsilon").real(1e-3))};
}

WeightGroups norm_weights(const Layer& layer, Version /*version*/) {
  const Item& config = layer.config;
  const int trainable =
      config["rms_scaling"].flag() ? 1 : config["scale"].flag(true) + config["center"].flag(true);
  return {{trainable, !layer.type.ends_with("BatchNormalization") ? 0
                      : config["renorm"].flag()                   ? 5
                                                                  : 2}};
}

/// Divides by the deviation over `axes`, after taking the mean away if `centres`.
Value* standardized(Emitter& e, Value* x, const Dims& axes, double epsilon, bool centres = true) {
  Value* centred = e.emit("SUB", {x, e.reduce("MEAN", x, axes)});
  Value* variance = e.reduce("MEAN", power(e, centred, 2), axes);
  return e.emit("MUL", {centres ? centred : x, power(e, with(e, "ADD", variance, epsilon), -0.5)});
}

Values layer_normalization(Call& c) {
  Value* x = c.x();
  const Dims axes = axes_of(c, x);
  const bool only_scales = c.get("rms_scaling").flag();
  Value* scale = weight_along(c, axes, x, c.get("scale").flag(true) || only_scales);
  Value* shift = weight_along(c, axes, x, c.get("center").flag(true) && !only_scales);
  return {scale_and_shift(
      c.e, standardized(c.e, x, axes, c.get("epsilon").real(1e-3), !only_scales), scale, shift)};
}

Values group_normalization(Call& c) {
  Emitter& e = c.e;
  require(c.is_keras3() || c.mask_of(c.argument(0)) == nullptr, "a mask is not supported");
  Value* x = c.x();
  const int axis = normalize_axis(c.get("axis").integer(-1), rank_of(x));
  const int64_t channels = size_of(x, axis), given = c.get("groups").integer(),
                groups = given == -1 ? channels : given;
  if (groups < 1 || channels % groups != 0) c.get("groups").refuse();
  Value* scale = weight_along(c, {axis}, x, c.get("scale").flag(true));
  Value* shift = weight_along(c, {axis}, x, c.get("center").flag(true));
  Dims others;
  for (int i = 1; i <= rank_of(x); ++i) {
    if (i != axis) others.push_back(i);
  }
  Value* grouped = split_axis(e, x, axis, e.integers({groups, channels / groups}));
  grouped = standardized(e, grouped, others, c.get("epsilon").real(1e-3));
  return {scale_and_shift(e, merge_axes(e, grouped, axis, axis + 2), scale, shift)};
}

Values rms_normalization(Call& c) {
  Value* x = c.x();
  const Dims axes = axes_of(c, x);
  Value* square =
      with(c.e, "ADD", c.e.reduce("MEAN", power(c.e, x, 2), axes), c.get("epsilon").real(1e-6));
  Value* y = c.e.emit("MUL", {x, power(c.e, square, -0.5)});
  return {c.e.emit("MUL", {y, weight_along(c, axes, x)})};
}

Values unit_normalization(Call& c) {
  return {unit_length(c.e, c.x(), axes_of(c, c.in()), c.is_keras3() ? 1e-24 : 1e-12)};
}

/// With statistics that were given, or learned by adapt().
Values normalization(Call& c) {
  Emitter& e = c.e;
  Value* x = c.x();
  const Dims axes = c.get("axis") ? Call::axes(c.get("axis"), x) : Dims();
  const auto statistic = [&](std::string_view name) {
    if (!c.get("mean")) return weight_along(c, axes, x);
    Value* given = c.operand(c.get(name), x);
    return rank_of(given) > axes.size()
               ? given
               : along(e, given, axes.from(axes.size() - rank_of(given)), x);
  };
  Value* mean = statistic("mean");
  Value* deviation = with(e, "MAXIMUM", power(e, statistic("variance"), 0.5), 1e-7);
  if (c.get("invert").flag()) return {scale_and_shift(e, x, deviation, mean)};
  return {e.emit("DIV", {e.emit("SUB", {x, mean}), deviation})};
}

WeightGroups statistics_weights(const Layer& layer, Version /*version*/) {
  return {{0, layer.config["mean"] ? 0 : 3}};
}

Values rescaling(Call& c) {
  Value* x = c.x();
  for (const auto& [op, name] : {std::pair("MUL", "scale"), std::pair("ADD", "offset")}) {
    const Item& amount = c.get(name);
    x = amount.is_number() ? with(c.e, op, x, amount.real())
                           : c.e.emit(op, {x, c.operand(amount, x)});
  }
  return {x};
}

/// Training has normalized the wrapped layer's kernel already.
Values spectral_normalization(Call& c) {
  c.pass_over("power_iterations");
  return {c.run(c.child(0), {{c.argument(0)}}).at(0).value};
}

/// The kernel's first singular vector. A `.keras` file has the kernel beside it once more.
WeightGroups spectral_weights(const Layer& /*layer*/, Version /*version*/) {
  return {{.fixed = 1, .is_unused = true}};
}

Values layer_scale(Call& c) {
  c.pass_over("init_values");
  return {c.e.emit("MUL", {c.x(), c.weight({count_in(c.get("projection_dim"))})})};
}

constexpr Lowering kLowerings[] = {
    {"Dense", dense_layer, Mask::kKept, kernels<1>},
    {"EinsumDense", einsum_dense, Mask::kDropped, einsum_weights},
    {"Embedding", embedding, Mask::kDropped, kernels<1>},
    {"BatchNormalization SyncBatchNormalization", batch_normalization, Mask::kKept, norm_weights},
    {"GroupNormalization", group_normalization, Mask::kKept, norm_weights},
    {"LayerNormalization", layer_normalization, Mask::kKept, norm_weights},
    {"RMSNormalization", rms_normalization, Mask::kDropped, kernels<1>},
    {"SpectralNormalization", spectral_normalization, Mask::kDropped, spectral_weights},
    {"UnitNormalization", unit_normalization, Mask::kKept},
    {"Normalization", normalization, Mask::kKept, statistics_weights},
    {"Rescaling", rescaling, Mask::kKept},
    {"LayerScale", layer_scale, Mask::kDropped, kernels<1>, "that of `keras.applications`"},
};

}  // namespace

std::span<const Lowering> weighted_layers() { return kLowerings; }

}  // namespace oned::keras
