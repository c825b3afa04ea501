#include <cmath>

#include "core/import/onnx/formulas.h"
#include "core/import/onnx/windows.h"

namespace oned::onnx {
namespace {

/// Operands in ONNX's order.
Term convolve_by(Term x, Term weights, Value* bias, const Axes& given, int64_t groups) {
  Emitter& e = x.emitter();
  const int64_t filters = size_of(weights, 0), depth = size_of(weights, 1);
  require(groups > 0 && filters % groups == 0 && !x->shape()[1].conflicts_with(Dim(groups) * depth),
          "weights ", weights->shape(), " do not fit ", x->shape());
  if (bias == nullptr) bias = e.constant(Tensor::of({filters}, std::vector<float>(filters)));
  const int rank = rank_of(x);
  const Axes axes = to_circle(given);
  x = fits_same(axes) ? to_circle(x) : padded(to_circle(x), 1, axes);
  Attributes attributes = sliding(axes, fits_same(axes));
  if (rank == 5) {
    Values parts;
    for (int64_t group = 0, each = filters / groups; group < groups; ++group) {
      const auto part = [&](Term all, int axis, int64_t size) {
        return groups == 1 ? all : all.slice(axis, group * size, (group + 1) * size);
      };
      parts.push_back(e.emit("CONV_3D",
                             {part(x, 4, depth), part(weights, 0, each).transpose({2, 3, 4, 1, 0}),
                              part(x.like(bias), 0, each)},
                             attributes));
    }
    return to_onnx(x.like(e.join(parts, 4)), rank);
  }
  if (groups == 1 || depth > 1)
    return to_onnx(x.like(e.emit("CONV_2D", {x, to_circle(weights), bias}, attributes)), rank);
  attributes.push_back({"depth_multiplier", filters / groups});
  return to_onnx(x.like(e.emit("DEPTHWISE_CONV_2D", {x, to_circle(weights).swap_axes(0, 3), bias},
                               attributes)),
                 rank);
}

Values convolution(Call& c, Emitter& /*e*/) { return {convolve(c, c[0], c[1], c.optional(2))}; }

/// Sets what is cut from each end of the full result. It is negative where zeros are added.
void read_crops(Call& c, Axes& axes) {
  const int count = static_cast<int>(axes.size());
  const Dims extra = per_axis(c, "output_padding", count, 0, 0);
  const std::string mode = c.text("auto_pad", "NOTSET");
  const bool has_sizes = c.attribute("output_shape") != nullptr;
  // Some writers list the batch and the channels too.
  const int listed = has_sizes && c.integers("output_shape")->size() > count ? count + 2 : count;
  const Dims sizes = per_axis(c, "output_shape", listed, 1, 1).from(listed - count);
  for (int i = 0; i < count; ++i) {
    Axis& axis = axes[i];
    if (has_sizes || mode.starts_with("SAME")) {
      const int64_t beyond = has_sizes ? size_of(c.in(), 2 + i) * axis.stride - sizes[i] : 0;
      const int64_t total = beyond - axis.stride + axis.extent() + extra[i];
      axis.before = total < 0 ? 0 : mode == "SAME_UPPER" ? total / 2 : total - total / 2;
      axis.after = total - axis.before;
    }
    axis.after -= extra[i];
  }
}

/// Spreads the axes from 2 on apart, with zeros between.
Term dilated(Term x, const Axes& axes, int64_t Axis::* factor) {
  Dims factors = {1, 1};
  for (const Axis& axis : axes) factors.push_back(axis.*factor);
  if (factors.product() == 1) return x;
  return x.like(x.emitter().emit("DILATE", {x, x.emitter().integers(factors), x.like(0)}));
}

/// The full result, by circle's operator.
Term scatter_windows(Term x, Term weights, Value* bias, const Axes& given) {
  Emitter& e = x.emitter();
  const int rank = rank_of(x);
  Axes axes = to_circle(given);
  x = to_circle(x);
  weights = dilated(weights, given, &Axis::dilation);
  Values sizes = {x.sizes(0, 1)};
  Shape shape = {x->shape()[0]};
  for (int i = 0; i < std::ssize(axes); ++i) {
    sizes.push_back(x.sizes(1 + i, 2 + i) * axes[i].stride + (axes[i].extent() - axes[i].stride));
    axes[i].dilation = 1;
    shape.push_back(Dim::unknown());
  }
  sizes.push_back(weights.sizes(1, 2));
  weights = rank == 5 ? weights.transpose({2, 3, 4, 1, 0}) : to_circle(weights).swap_axes(0, 3);
  Values inputs = {e.join(sizes), weights, x};
  if (bias != nullptr) inputs.push_back(bias);
  const Term y = x.like(e.emit_many(rank == 5 ? "CONV_3D_TRANSPOSE" : "TRANSPOSE_CONV", inputs,
                                    sliding(axes, false), {{x->dtype(), Shape::unranked()}})[0]);
  return to_onnx(known_as(y, shape + Shape{Dim::unknown()}), rank);
}

/// The same as an ordinary convolution of the spread input, since only that has groups.
Term gather_windows(Term x, Term weights, Value* bias, Axes axes, int64_t groups) {
  Emitter& e = x.emitter();
  const Term by_group =
      weights.reshape_to({e.integers({groups, -1}), weights.sizes(1)}).swap_axes(1, 2);
  const Term flipped = by_group.reshape_to({e.integers({-1}), by_group.sizes(2)})
                           .with("REVERSE_V2", e.integers(axes_between(2, rank_of(x))));
  x = dilated(x, axes, &Axis::stride);
  for (Axis& axis : axes)
    axis = {Dim::unknown(), axis.taps, 1, axis.dilation, axis.extent() - 1, axis.extent() - 1};
  return convolve_by(x, flipped, bias, axes, groups);
}

Values transposed_convolution(Call& c, Emitter& e) {
  const Term x(e, e.with_rank(c[0], rank_of(c[1])));
  Axes axes = read_axes(c, x->shape(), taps_of(c, c[1]));
  read_crops(c, axes);
  const int64_t groups = c.integer("group", 1);
  require(groups > 0, "attribute group cannot be ", groups);
  const bool grows = std::ranges::min(axes, {}, &Axis::after).after < 0;
  Value* bias = grows ? nullptr : c.optional(2);
  Term y = groups == 1 ? scatter_windows(x, c[1], bias, axes)
                       : gather_windows(x, c[1], bias, axes, groups);
  for (int i = 0; i < std::ssize(axes); ++i) {
    Axis& axis = axes[i];
    if (axis.before > 0 || axis.after > 0)
      y = y.slice(2 + i, axis.before, axis.after > 0 ? -axis.after : INT32_MAX);
    axis.before = 0;
    axis.after = std::max<int64_t>(-axis.after, 0);
  }
  y = padded(y, 2, axes);
  return {grows && c.optional(2) ? y + along(c[2], 1, rank_of(y)) : y};
}

Values deformable_convolution(Call& c, Emitter& e) {
  const Term x = c[0], weights = c[1];
  const Dims taps = taps_of(c, weights);
  const WindowPlaces places(x.sizes(2), x.like(e.integers(taps)), read_axes(c, x->shape(), taps));
  const int64_t shifts = c.integer("offset_group", 1), groups = c.integer("group", 1),
                channels = size_of(x, 1);
  require(shifts > 0 && groups > 0 && channels % shifts == 0, "its groups do not fit ", x->shape());
  Value *images = x.sizes(0, 1) * shifts, *windows = e.product_of_sizes(c[2], 2, rank_of(x));
  const Term offsets =
      c[2].reshape_to({images, e.integers({taps.product(), taps.size()}), windows});
  Values points;
  for (int axis = taps.size() - 1; axis >= 0; --axis)
    points.push_back(offsets.at(axis, 2) + places.coordinates[axis].as(x->dtype()));
  Dims channels_last = axes_between(1, rank_of(x) + 1);
  channels_last[0] = 0;
  channels_last[rank_of(x) - 1] = 1;
  const Term parts =
      x.reshape_to({images, e.integers({channels / shifts}), x.sizes(2)}).transpose(channels_last);
  Term samples =
      parts.with("OnedGridSample", e.stack(points, 3), {{"in_pixels", 1}}).transpose({0, 3, 1, 2});
  if (c.optional(4))
    samples = samples * c[4].reshape_to({images, e.integers({1, taps.product()}), windows});
  const Term columns = samples.reshape_to(
      {x.sizes(0, 1), e.integers({groups, channels / groups * taps.product()}), windows});
  const Term y = product(weights.reshape({groups, size_of(weights, 0) / groups, -1}), columns)
                     .reshape_to({x.sizes(0, 1), weights.sizes(0, 1), c[2].sizes(2)});
  return {c.optional(3) ? y + along(c[3], 1, rank_of(y)) : y};
}

Values causal_convolution(Call& c, Emitter& e) {
  const int64_t taps = size_of(c[1], 2), dilation = per_axis(c, "dilation", 1, 1, 1)[0],
                history = (taps - 1) * dilation;
  require(0 < taps && taps <= 1024, "it has ", taps, " taps, but from 1 to 1024 are supported");
  const Term all =
      c.optional(3) ? c[0].like(e.join({c[3], c[0]}, 2)) : padded(c[0], 2, {{.before = history}});
  Term y = c.optional(2) ? c[2].unsqueeze(1) : all.like(0);
  for (int64_t tap = 0; tap < taps; ++tap)
    y = y + all.slice(2, tap * dilation, tap + 1 < taps ? tap * dilation - history : INT32_MAX) *
                c[1].at(tap, 2);
  const bool is_plain = c.choice("activation", {"none", "silu", "swish"}) == 0;
  return {is_plain ? y : y * y.then("LOGISTIC"),
          history > 0 ? all.slice(2, -history) : all.slice(2, 0, 0)};
}

Values columns_to_image(Call& c, Emitter& e) {
  const Term sizes = c[1].as(DType::kInt32), taps = c[2].as(DType::kInt32);
  const int rank = normalize_axis(size_of(sizes, 0), kMaxRank - 1);
  const Term ids =
      WindowPlaces(sizes, taps, read_axes(c, Shape::unknown(rank + 2), Dims::filled(rank, 1)))
          .pixels();
  const Term rows = c[0].reshape_to({e.integers({-1}), ids.sizes()}).transpose({1, 2, 0});
  const Term image =
      combine_rows("UNSORTED_SEGMENT_SUM", rows, ids, sizes.reduce("REDUCE_PROD", {0}, false));
  return {image.transpose({1, 0}).reshape_to({c[0].sizes(0, 1), e.integers({-1}), sizes})};
}

constexpr Lowering kLowerings[] = {
    {"CausalConvWithState", causal_convolution},
    {"Col2Im", columns_to_image},
    {"Conv", convolution, "1 to 3 dimensions; float32 or narrower"},
    {"ConvTranspose", transposed_convolution, "as Conv; `output_shape` needs known sizes"},
    {"DeformConv", deformable_convolution, "`OnedGridSample`"},
};

}  // namespace

std::span<const Lowering> convolution_lowerings() { return kLowerings; }

Dims taps_of(Call& c, const Value* weights) {
  require(weights->shape().is_static() && rank_of(weights) > 2, "its weights have shape ",
          weights->shape());
  const Dims taps = weights->shape().dims().from(2);
  require(c.integers("kernel_shape").value_or(taps) == taps,
          "attribute kernel_shape does not fit its weights");
  return taps;
}

Term convolve(Call& c, Term x, Term weights, Value* bias) {
  x = x.like(x.emitter().with_rank(x, rank_of(weights)));
  require(x->dtype() == DType::kFloat32, x->dtype(), " is not supported");
  return convolve_by(x, weights, bias, read_window(c, x->shape(), taps_of(c, weights)),
                     c.integer("group", 1));
}

}  // namespace oned::onnx
