#include "core/import/onnx/call.h"
#include "core/import/onnx/formulas.h"

namespace oned::onnx {
namespace {

Term per_channel(Term vector, Term x) {
  return rank_of(x) > 1 && rank_of(vector) == 1 ? along(vector, 1, rank_of(x)) : vector;
}

float epsilon_of(Call& c) {
  // Only float32 and float64 are computed in, and either is at least what the attribute asks for.
  require(c.integer("stash_type", 1) != 11 || c[0]->dtype() == DType::kFloat64,
          "attribute stash_type = 11 is not supported");
  return c.real("epsilon", 1e-5F);
}

Values batch_norm(Call& c, Emitter& /*e*/) {
  // Without `spatial`, the statistics have the shape of a sample.
  for (const char* name : {"momentum", "is_test", "spatial"}) c.pass_over(name);
  c.only("training_mode", 0);
  const Term x = c[0],
             factor = c[1].as(x->dtype()) * (c[4].as(x->dtype()) + epsilon_of(c)).then("RSQRT");
  const Term shift = c[2].as(x->dtype()) - c[3].as(x->dtype()) * factor;
  return {x * per_channel(factor, x) + per_channel(shift, x)};
}

Term inverse_root_mean_square(Term x, const Dims& axes, float epsilon) {
  return ((x * x).reduce("MEAN", axes) + epsilon).then("RSQRT");
}

Term standardized(Term x, const Dims& axes, float epsilon) {
  const Term centred = x - x.reduce("MEAN", axes);
  return centred * inverse_root_mean_square(centred, axes, epsilon);
}

Term rms_norm(Term x, const Dims& axes, Term scale, float epsilon) {
  if (axes.size() == 1 && x->dtype() == DType::kFloat32 &&
      scale->shape().same_as({x->shape().back()}))
    return x.with("RMS_NORM", scale, {{"epsilon", epsilon}});
  return x * inverse_root_mean_square(x, axes, epsilon) * scale;
}

Dims last_axes(Call& c) { return axes_between(c.axis(c[0], -1), rank_of(c[0])); }

Values root_mean_square_norm(Call& c, Emitter& /*e*/) {
  return {rms_norm(c[0], last_axes(c), c[1], epsilon_of(c))};
}

Values layer_norm(Call& c, Emitter& /*e*/) {
  const Term mean = c[0].reduce("MEAN", last_axes(c)), centred = c[0] - mean;
  const Term y = rms_norm(centred, last_axes(c), c[1], epsilon_of(c));
  return {c.optional(2) ? y + c[2] : y, mean,
          inverse_root_mean_square(centred, last_axes(c), epsilon_of(c))};
}

Values instance_norm(Call& c, Emitter& e) {
  const Term x = c[0];
  if (rank_of(x) == 4 && x->dtype() == DType::kFloat32)
    return {e.transpose(e.emit("INSTANCE_NORM", {x.transpose({0, 2, 3, 1}), c[1], c[2]},
                               {{"epsilon", epsilon_of(c)}}),
                        {0, 3, 1, 2})};
  return {standardized(x, axes_between(2, rank_of(x)), epsilon_of(c)) * per_channel(c[1], x) +
          per_channel(c[2], x)};
}

Values group_norm(Call& c, Emitter& e) {
  const Term x = c[0];
  const Term groups = standardized(
      x.reshape_to({x.sizes(0, 1), e.integers({c.integer("num_groups"), -1})}), {2}, epsilon_of(c));
  // Operator set 18 has a scale and a bias for each group, and later ones for each channel.
  const Term standard = c.opset < 21 ? groups : groups.reshape_to({x.sizes()});
  const Term y = standard * per_channel(c[1], standard) + per_channel(c[2], standard);
  return {c.opset < 21 ? y.reshape_to({x.sizes()}) : y};
}

Values mean_variance_norm(Call& c, Emitter& /*e*/) {
  Dims axes = c.integers("axes").value_or(Dims{0, 2, 3});
  if (axes.empty()) axes = axes_between(0, rank_of(c[0]));
  const Term centred = c[0] - c[0].reduce("MEAN", axes);
  return {centred /
          ((centred * centred).reduce("MEAN", axes).then("SQRT") + c.real("epsilon", 1e-9F))};
}

Values local_response(Call& c, Emitter& e) {
  const Term x = c[0];
  const int64_t size = c.integer("size");
  require(0 < size && size < 1 << 20 && rank_of(x) > 1, "attribute size cannot be ", size);
  const float bias = c.real("bias", 1), beta = c.real("beta", 0.75F),
              alpha = c.real("alpha", 1e-4F) / static_cast<float>(size);
  if (size % 2 == 1 && rank_of(x) == 4) {
    return {x.transpose({0, 2, 3, 1})
                .then("LOCAL_RESPONSE_NORMALIZATION",
                      {{"radius", size / 2}, {"bias", bias}, {"beta", beta}, {"alpha", alpha}})
                .transpose({0, 3, 1, 2})};
  }
  const auto at_channels = [&](int64_t value, int64_t otherwise) {
    Dims list = Dims::filled(rank_of(x), otherwise);
    list[1] = value;
    return e.integers(list);
  };
  const Term squares =
      (x * x).with("PAD", e.stack({at_channels((size - 1) / 2, 0), at_channels(size / 2, 0)}, 1));
  const Term sums(e, e.emit("REDUCE_WINDOW", {squares, x.like(0), at_channels(size, 1),
                                              at_channels(1, 1), at_channels(1, 1)}));
  return {x * (sums * alpha + bias).with("POW", -beta)};
}

Values lp_norm(Call& c, Emitter& /*e*/) {
  const Term x = c[0];
  const int64_t order = c.integer("p", 2);
  require(order == 1 || order == 2, "attribute p cannot be ", order);
  Term length = (order == 1 ? x.then("ABS") : x * x).reduce("SUM", {c.axis(x, -1)});
  if (order == 2) length = length.then("SQRT");
  return {x / length.where(length != 0, 1)};
}

constexpr Lowering kLowerings[] = {
    {"BatchNormalization", batch_norm, "no training"},
    {"GroupNormalization", group_norm},
    {"InstanceNormalization", instance_norm},
    {"LRN", local_response},
    {"LayerNormalization", layer_norm},
    {"LpNormalization", lp_norm},
    {"MeanVarianceNormalization", mean_variance_norm},
    {"RMSNormalization", root_mean_square_norm},
};

}  // namespace

std::span<const Lowering> normalization_lowerings() { return kLowerings; }

}  // namespace oned::onnx
