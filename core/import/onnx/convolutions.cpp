#include <cmath>

#include "core/import/common/sliding.h"
#include "core/import/onnx/formulas.h"
#include "core/import/onnx/windows.h"

namespace oned::onnx {
namespace {

/// The number of channels tells the groups.
Term with_depth(Term x, int64_t channels) {
  const int last = rank_of(x) - 1;
  require(!x->shape()[last].conflicts_with(channels), "its weights take ", channels,
          " channels, but there are ", x->shape()[last]);
  return known_as(x, x->shape().first(last) + Shape{channels});
}

layers::Slides slides_of(const Axes& axes) {
  layers::Slides slides;
  for (const Axis& axis : axes)
    slides.push_back({axis.taps, axis.stride, axis.dilation, axis.before, axis.after});
  return slides;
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

Values transposed_convolution(Call& c, Emitter& e) {
  const Term x(e, e.with_rank(c[0], rank_of(c[1])));
  Axes axes = read_axes(c, x->shape(), taps_of(c, c[1]));
  read_crops(c, axes);
  const int64_t groups = per_axis(c, "group", 1, 1, 1)[0];
  // From [in, out / groups, ...] to [out, in / groups, ...].
  Term weights = c[1].swap_axes(0, 1);
  if (groups > 1) {
    const Term by_group =
        c[1].reshape_to({e.integers({groups, -1}), c[1].sizes(1)}).swap_axes(1, 2);
    weights = by_group.reshape_to({e.integers({-1}), by_group.sizes(2)});
  }
  return {channels_first(
      x.like(layers::convolve_transposed(e, with_depth(channels_last(x), size_of(c[1], 0)),
                                         channels_last(weights), c.optional(2), slides_of(axes))))};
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
  const Term parts =
      channels_last(x.reshape_to({images, e.integers({channels / shifts}), x.sizes(2)}));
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
  const Axes axes = read_window(c, x->shape(), taps_of(c, weights));
  x = with_depth(channels_last(x), per_axis(c, "group", 1, 1, 1)[0] * size_of(weights, 1));
  layers::Slides slides = slides_of(axes);
  if (std::ranges::count(axes, Axis::kGiven, &Axis::padding) < std::ssize(axes)) {
    if (!fits_same(axes)) x = padded(x, 1, axes);
    for (layers::Slide& slide : slides)
      slide = {slide.taps, slide.stride, slide.dilation, 0, 0, fits_same(axes)};
  }
  return channels_first(
      x.like(layers::convolve(x.emitter(), x, channels_last(weights), bias, slides)));
}

}  // namespace oned::onnx
