#include "core/import/caffe/call.h"

namespace oned::caffe {
namespace {

// Caffe2's operators that tell the channels from the other axes, by the argument `order`.

bool has_channels_last(Call& c) {
  const std::string order = c.text("order", "NCHW");
  require(order == "NCHW" || order == "NHWC", "argument order = ", order, " is not supported");
  return order == "NHWC";
}

Value* channels_last(Call& c, Value* x) {
  return has_channels_last(c) ? x : move_axis(c.e, x, 1, -1);
}

Values restored(Call& c, Value* y) { return {has_channels_last(c) ? y : move_axis(c.e, y, -1, 1)}; }

/// From the argument `name`, from its plural, or from it with each of `endings`.
Dims setting(Call& c, const std::string& name, int count, int64_t otherwise,
             std::string_view endings = "hw") {
  Dims values = c.integers(name + 's');
  if (values.empty()) values = Dims::filled(count, c.integer(name, otherwise));
  require(values.size() == count, "argument ", name, "s needs ", count, " numbers");
  for (int i = 0; i < count && count == std::ssize(endings); ++i)
    values[i] = c.integer(concat(name, '_', endings[i]), values[i]);
  return values;
}

enum LegacyPad { kExplicit, kValid, kSame, kCaffePooling };

/// `weights`, if there are any, have their channels last.
Slides slides_of(Call& c, const Value* weights) {
  const int count = rank_of(c.in()) - 2;
  require(1 <= count && count <= 3 && (!weights || rank_of(weights) == count + 2), "an input of ",
          c.in()->shape(), " is not supported");
  const Dims taps = setting(c, "kernel", count, 0), strides = setting(c, "stride", count, 1);
  const Dims dilations = setting(c, "dilation", count, 1),
             pads = setting(c, "pad", 2 * count, 0, "tlbr");
  const int64_t legacy = c.integer("legacy_pad", kExplicit);
  require(kExplicit <= legacy && legacy <= (weights ? kSame : kCaffePooling),
          "argument legacy_pad = ", legacy, " is not supported");
  Slides slides(count);
  for (int i = 0; i < count; ++i) {
    slides[i] = {weights ? size_of(weights, 1 + i) : taps[i],
                 strides[i],
                 dilations[i],
                 pads[i],
                 pads[count + i],
                 legacy == kSame};
    require(taps[i] == 0 || taps[i] == slides[i].taps, "its kernel of ", taps,
            " does not fit its weights; give the init net of this net");
    require(std::min(pads[i], pads[count + i]) >= 0, "its pads cannot be ", pads);
  }
  return slides;
}

Values convolution(Call& c) {
  Value *x = channels_last(c, c.in()), *weights = channels_last(c, c.in(1));
  require(!x->shape().back().conflicts_with(std::max<int64_t>(c.integer("group", 1), 0) *
                                            size_of(weights, -1)),
          "weights ", c.in(1)->shape(), " do not fit an input of ", c.in()->shape(),
          "; give the init net of this net, and check --input_shapes");
  return restored(c, convolve(c.e, x, weights, c.optional(2), slides_of(c, weights)));
}

Values transposed_convolution(Call& c) {
  Value* weights = transposed_filters(c.e, channels_last(c, c.in(1)), c.integer("group", 1));
  Slides slides = slides_of(c, weights);
  require(!slides[0].is_same, "argument legacy_pad = 2 is not supported");
  const Dims more = setting(c, "adj", static_cast<int>(slides.size()), 0);
  for (int i = 0; i < more.size(); ++i) slides[i].after -= more[i];
  return restored(
      c, convolve_transposed(c.e, channels_last(c, c.in()), weights, c.optional(2), slides));
}

Values pooling(Call& c) {
  const bool is_max = c.layer.type.find("Max") != std::string::npos,
             counts_padding = c.integer("count_include_pad", 0) != 0;
  Value* x = channels_last(c, c.in());
  Slides slides = slides_of(c, nullptr);
  if (c.integer("global_pooling", 0) != 0)
    return restored(c,
                    c.e.reduce(is_max ? "REDUCE_MAX" : "MEAN", x, axes_between(1, rank_of(x) - 1)));
  require(std::ranges::count(slides, 1, &Slide::dilation) == std::ssize(slides),
          "a dilation is not supported");
  require(!counts_padding || !slides[0].is_same, "count_include_pad needs explicit pads");
  if (c.integer("legacy_pad", kExplicit) == kCaffePooling) round_up(x, slides);
  if (counts_padding && !is_max) x = take_padding(c.e, x, slides);
  return restored(c, pool(c.e, is_max ? "MAX_POOL_2D" : "AVERAGE_POOL_2D", x, slides));
}

Values batch_normalization(Call& c) {
  require(c.integer("is_test", 1) != 0, "it is in training mode; export the net with is_test = 1");
  return restored(c, batch_norm(c.e, channels_last(c, c.in()), {c.in(1), c.in(2), c.in(3), c.in(4)},
                                c.real("epsilon", 1e-5F)));
}

Values instance_normalization(Call& c) {
  require(rank_of(c.in()) == 4, "its input has shape ", c.in()->shape(), ", but needs rank 4");
  return restored(c, c.e.emit("INSTANCE_NORM", {channels_last(c, c.in()), c.in(1), c.in(2)},
                              {{"epsilon", c.real("epsilon", 1e-5F)}}));
}

Values response_normalization(Call& c) {
  return restored(c, local_response(c.e, channels_last(c, c.in()), c.integer("size", 0),
                                    c.real("alpha", 0), c.real("beta", 0), c.real("bias", 1)));
}

Values resize_nearest(Call& c) {
  constexpr float kMaxSide = 1 << 20;
  require(rank_of(c.in()) == 4 && c.inputs.size() == 1,
          "only images, with the scales as arguments, are supported");
  Value* x = channels_last(c, c.in());
  const float scales[] = {c.real("height_scale", 1), c.real("width_scale", 1)};
  for (const float scale : scales)
    require(0 < scale && scale < kMaxSide, "a scale cannot be ", scale);
  if (scales[0] == std::floor(scales[0]) && scales[1] == std::floor(scales[1])) {
    Value* size = c.e.emit("MUL", {c.e.sizes(x, 1, 3),
                                   c.e.integers({std::lround(scales[0]), std::lround(scales[1])})});
    return restored(c, c.e.emit("RESIZE_NEAREST_NEIGHBOR", {x, size}, {{"half_pixel_centers", 1}}));
  }
  // circle would take the scale from the rounded size.
  for (const int axis : {1, 2}) {
    const float length = static_cast<float>(size_of(x, axis)), scale = scales[axis - 1];
    require(length * scale < kMaxSide, "a side of ", length * scale, " is too long");
    std::vector<int32_t> sources(static_cast<size_t>(length * scale));
    for (size_t i = 0; i < sources.size(); ++i)
      sources[i] = static_cast<int32_t>(std::min(static_cast<float>(i) / scale, length - 1));
    x = c.e.emit("GATHER", {x, c.e.constant(Tensor::of({std::ssize(sources)}, sources))},
                 {{"axis", axis}});
  }
  return restored(c, x);
}

int channel_axis(Call& c) { return c.axis(has_channels_last(c) ? -1 : 1); }

Values concatenate(Call& c) {
  const int64_t axis = c.integer("axis", has_channels_last(c) ? -1 : 1);
  if (c.integer("add_axis", 0) != 0)
    return {c.e.stack(c.inputs, normalize_axis(axis, rank_of(c.in()) + 1))};
  return {c.e.join(c.inputs, c.axis(axis))};
}

Values split(Call& c) {
  const int axis = c.axis(c.integer("axis", has_channels_last(c) ? -1 : 1));
  const auto count = std::ssize(c.layer.tops);
  const std::optional<Message> given = c.argument("split");
  const std::vector<int64_t> sizes =
      given ? given->integers("ints") : std::vector(count, size_of(c.in(), axis) / count);
  Value* lengths = c.optional(1) ? c.in(1) : c.e.constant(Tensor::of({std::ssize(sizes)}, sizes));
  return c.e.emit_many("SPLIT_V",
                       {c.in(), c.e.cast(lengths, DType::kInt32), c.e.scalar(axis, DType::kInt32)},
                       {{"num_splits", count}},
                       std::vector<TensorType>(count, {c.in()->dtype(), Shape::unranked()}));
}

constexpr std::string_view kWindows = "1 to 3 spatial axes";

constexpr Lowering kLowerings[] = {
    {"AffineChannel",
     [](Call& c) {
       return restored(c, scale_and_shift(c.e, channels_last(c, c.in()), c.in(1), c.in(2)));
     }},
    {"AveragePool", pooling, "no dilation"},
    {"ChannelShuffle",
     [](Call& c) -> Values {
       return {shuffle_channels(c.e, c.in(), channel_axis(c), c.integer("group", 1))};
     }},
    {"Concat", concatenate},
    {"Conv", convolution, kWindows},
    {"ConvTranspose", transposed_convolution, kWindows},
    {"InstanceNorm", instance_normalization, "images"},
    {"LRN", response_normalization},
    {"MaxPool", pooling, "no dilation"},
    {"PRelu",
     [](Call& c) { return restored(c, c.e.emit("PRELU", {channels_last(c, c.in()), c.in(1)})); }},
    {"ResizeNearest", resize_nearest, "images"},
    {"SpatialBN", batch_normalization, "no training"},
    {"Split", split},
};

}  // namespace

std::span<const Lowering> caffe2_layer_operators() { return kLowerings; }

}  // namespace oned::caffe
