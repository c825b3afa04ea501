#include "core/import/keras/spatial.h"

namespace oned::keras {

static int axes_in_class(const Call& c) {
  const size_t digit = c.layer.type.find_first_of("123");
  return digit != std::string::npos ? c.layer.type[digit] - '0' : 2;
}

Spatial::Spatial(Call& c) : count(axes_in_class(c)), c_(c) {
  const std::string format = c.get("data_format").word("channels_last");
  has_channels_first_ = format == "channels_first" || format == "NCHW";
  if (!has_channels_first_ && format != "channels_last" && format != "NHWC")
    c.get("data_format").refuse();
}

Value* Spatial::channels_last(Value* x, int leading) const {
  require(rank_of(x) == leading + count + 1, "its input has shape ", x->shape(),
          ", but needs rank ", leading + count + 1);
  return has_channels_first_ ? move_axis(c_.e, x, leading, -1) : x;
}

Value* Spatial::restored(Value* y, int leading) const {
  return has_channels_first_ ? move_axis(c_.e, y, -1, leading) : y;
}

Slides Spatial::slides(std::string_view taps) const {
  const Dims sizes = c_.get(taps).integers(count, 0),
             dilations = c_.get("dilation_rate").integers(count, 1);
  const Dims strides = c_.get("strides") ? c_.get("strides").integers(count, 1) : sizes;
  const std::string padding = c_.get("padding").word("valid");
  if (padding != "valid" && padding != "same" && padding != "causal") c_.get("padding").refuse();
  Slides all(count);
  for (int i = 0; i < count; ++i) {
    if (sizes[i] < 1) c_.get(taps).refuse();
    all[i] = {sizes[i], strides[i], dilations[i], 0, 0, padding == "same"};
    if (padding == "causal") all[i].before = all[i].extent() - 1;
  }
  return all;
}

Value* Spatial::kernel(const Slides& slides, const Dim& a, const Dim& b) const {
  Shape shape;
  for (const Slide& slide : slides) shape.push_back(slide.taps);
  return c_.weight(shape + Shape{a, b});
}

namespace {

int64_t positive(const Item& setting, int64_t otherwise = 0) {
  if (setting.integer(otherwise) < 1) setting.refuse();
  return setting.integer(otherwise);
}

Values finish(Call& c, const Spatial& space, Value* y) {
  return {c.activate(c.e, c.get("activation"), space.restored(y))};
}

Values convolution(Call& c) {
  const Spatial space(c);
  const Slides slides = space.slides("kernel_size");
  Value* x = space.channels_last(c.x());
  const int64_t filters = positive(c.get("filters")), groups = positive(c.get("groups"), 1);
  const Dim channels = x->shape().back();
  Value* kernel = space.kernel(
      slides, channels.is_known() ? Dim(channels.value() / groups) : channels, filters);
  kernel = move_axis(c.e, kernel, -1, 0);
  return finish(c, space, convolve(c.e, x, kernel, c.weight_if("use_bias", {filters}), slides));
}

/// A depthwise convolution, which for a separable one is followed by a pointwise one.
Values depthwise_convolution(Call& c) {
  c.pass_over("groups");  // Keras 2 records it, and has no use for it.
  const Spatial space(c);
  const Slides slides = space.slides("kernel_size");
  Value* x = space.channels_last(c.x());
  Value* kernel = space.kernel(slides, size_of(x, -1), positive(c.get("depth_multiplier"), 1));
  kernel = merge_axes(c.e, kernel, space.count, space.count + 2);
  kernel = c.e.unsqueeze(move_axis(c.e, kernel, -1, 0), -1);
  if (c.layer.type.starts_with("Depthwise"))
    return finish(c, space,
                  convolve(c.e, x, kernel, c.weight_if("use_bias", {size_of(kernel, 0)}), slides));

  x = convolve(c.e, x, kernel, nullptr, slides);
  const Slides points(space.count);
  const int64_t filters = positive(c.get("filters"));
  kernel = move_axis(c.e, space.kernel(points, size_of(x, -1), filters), -1, 0);
  return finish(c, space, convolve(c.e, x, kernel, c.weight_if("use_bias", {filters}), points));
}

Values transposed_convolution(Call& c) {
  if (c.get("groups").integer(1) != 1) c.get("groups").refuse();
  const Spatial space(c);
  Slides slides = space.slides("kernel_size");
  const Item& more = c.get("output_padding");
  for (int i = 0; i < space.count; ++i) {
    Slide& slide = slides[i];
    const int64_t extra = more.integers(space.count, 0)[i];
    if (slide.is_same) {
      slide.after = more ? slide.stride - slide.extent() % 2 - extra : 0;
    } else {
      slide.after = more ? -extra : std::min<int64_t>(slide.extent() - slide.stride, 0);
    }
  }
  Value* x = space.channels_last(c.x());
  const int64_t filters = positive(c.get("filters"));
  Value* kernel = move_axis(c.e, space.kernel(slides, filters, x->shape().back()), -2, 0);
  return finish(c, space,
                convolve_transposed(c.e, x, kernel, c.weight_if("use_bias", {filters}), slides));
}

/// A convolution with other weights at each position: [positions, taps * channels, filters].
Values locally_connected(Call& c) {
  Emitter& e = c.e;
  if (c.get("implementation").integer(1) != 1) c.get("implementation").refuse();
  if (c.get("data_format").word("channels_last") != "channels_last") c.get("data_format").refuse();
  const Spatial space(c);
  Value* x = space.channels_last(c.x());
  const Slides slides = space.slides("kernel_size");
  Shape positions;
  // Each spatial axis becomes two: [batch, positions..., taps..., channels].
  for (int i = 0; i < space.count; ++i) {
    const Slide& slide = slides[i];
    const int64_t room = size_of(x, 1 + i) - slide.taps;
    require(room >= 0 && slide.stride > 0 && !slide.is_same, "its window does not fit its input");
    positions.push_back(room / slide.stride + 1);
    require(positions.back().value() * slide.taps <= 1 << 24, "it has too many windows");
    std::vector<int32_t> places;
    for (int64_t start = 0; start <= room; start += slide.stride) {
      for (int64_t tap = 0; tap < slide.taps; ++tap)
        places.push_back(static_cast<int32_t>(start + tap));
    }
    x = e.emit("GATHER",
               {x, e.constant(Tensor::of({positions.back().value(), slide.taps}, places))},
               {{"axis", 1 + i}});
    x = move_axis(e, x, 2 + i, -2);
  }
  x = merge_axes(e, merge_axes(e, x, 1 + space.count, rank_of(x)), 1, 1 + space.count);
  const int64_t filters = positive(c.get("filters"));
  Value* y = einsum(e, "bpk,pkf->bpf", x, c.weight(x->shape().from(1) + Shape{filters}));
  y = split_axis(e, y, 1, e.integers(positions.dims()));
  return finish(
      c, space,
      scale_and_shift(e, y, nullptr, c.weight_if("use_bias", positions + Shape{filters})));
}

bool takes_maximum(const Call& c) { return c.layer.type.find("Max") != std::string::npos; }

std::string_view pool_operator(const Call& c) {
  return takes_maximum(c) ? "MAX_POOL_2D" : "AVERAGE_POOL_2D";
}

Values pooling(Call& c) {
  const Spatial space(c);
  const Slides slides = space.slides("pool_size");
  return {space.restored(pool(c.e, pool_operator(c), space.channels_last(c.x()), slides))};
}

Values global_pooling(Call& c) {
  Emitter& e = c.e;
  const Spatial space(c);
  const bool keeps = c.get("keepdims").flag();
  const Dims axes = axes_between(1, 1 + space.count);
  Value *x = space.channels_last(c.x()), *y = nullptr;
  Value* mask = space.count == 1 && !takes_maximum(c) ? c.mask_of(c.argument(0)) : nullptr;
  if (mask != nullptr) {
    mask = e.unsqueeze(mask, -1);
    y = e.reduce("SUM", masked(e, mask, x), axes, keeps);
    y = e.emit("DIV", {y, e.reduce("SUM", e.cast(mask, DType::kFloat32), axes, keeps)});
  } else {
    y = e.reduce(takes_maximum(c) ? "REDUCE_MAX" : "MEAN", x, axes, keeps);
  }
  return {keeps ? space.restored(y) : y};
}

Values adaptive_pooling(Call& c) {
  constexpr int64_t kMaxUnevenWindows = 1024;
  const Spatial space(c);
  const Dims counts = c.get("output_size").integers(space.count, 0);
  Value* x = space.channels_last(c.x());
  Slides even(space.count);
  for (int axis = 1; axis <= space.count; ++axis) {
    const int64_t length = size_of(x, axis), count = counts[axis - 1];
    if (count < 1 || (length % count != 0 && count > kMaxUnevenWindows))
      c.get("output_size").refuse();
    if (length % count == 0) {
      even[axis - 1] = {length / count, length / count};
      continue;
    }
    Values windows(count);
    for (int64_t i = 0; i < count; ++i) {
      Value* window = c.e.slice(x, axis, i * length / count, divide_up((i + 1) * length, count));
      windows[i] = c.e.reduce(takes_maximum(c) ? "REDUCE_MAX" : "MEAN", window, {axis});
    }
    x = c.e.join(windows, axis);
  }
  const bool is_done = std::ranges::count(even, 1, &Slide::taps) == space.count;
  return {space.restored(is_done ? x : pool(c.e, pool_operator(c), x, even))};
}

constexpr Lowering kLowerings[] = {
    {"Conv1D Conv2D Conv3D", convolution, Mask::kDropped, kernels<1>},
    {"Conv1DTranspose Conv2DTranspose Conv3DTranspose", transposed_convolution, Mask::kDropped,
     kernels<1>},
    {"LocallyConnected1D LocallyConnected2D", locally_connected, Mask::kDropped, kernels<1>,
     "implementation 1, with the channels last"},
    {"DepthwiseConv1D DepthwiseConv2D", depthwise_convolution, Mask::kDropped, kernels<1>},
    {"SeparableConv1D SeparableConv2D", depthwise_convolution, Mask::kDropped, kernels<2>},
    {"AveragePooling1D AveragePooling2D AveragePooling3D MaxPooling1D MaxPooling2D MaxPooling3D",
     pooling},
    {"GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D GlobalMaxPooling1D "
     "GlobalMaxPooling2D GlobalMaxPooling3D",
     global_pooling},
    {.names = "AdaptiveAveragePooling1D AdaptiveAveragePooling2D AdaptiveAveragePooling3D "
              "AdaptiveMaxPooling1D AdaptiveMaxPooling2D AdaptiveMaxPooling3D",
     .lower = adaptive_pooling,
     .limits = "known sizes"},
};

}  // namespace

std::span<const Lowering> window_layers() { return kLowerings; }

}  // namespace oned::keras
