#include "core/import/caffe/call.h"

namespace oned::caffe {

void round_up(const Value* x, Slides& slides) {
  const bool is_padded = std::ranges::any_of(slides, &Slide::before);
  for (int i = 0; i < std::ssize(slides); ++i) {
    Slide& slide = slides[i];
    if (slide.stride <= 1) continue;
    const int64_t end = slide.before + size_of(x, 1 + i);
    int64_t last = divide_up(std::max<int64_t>(end + slide.before - slide.taps, 0), slide.stride) *
                   slide.stride;
    if (is_padded && last >= end) last -= slide.stride;
    slide.after = std::max<int64_t>(last + slide.taps - end, 0);
  }
}

Value* transposed_filters(Emitter& e, Value* weights, int64_t groups) {
  require(groups > 0 && size_of(weights, 0) % groups == 0, "its weights do not make ", groups,
          " groups");
  weights = split_axis(e, weights, 0, e.integers({groups, size_of(weights, 0) / groups}));
  return merge_axes(e, e.swap_axes(weights, 1, -1), 0, 2);
}

Value* local_response(Emitter& e, Value* x, int64_t size, float alpha, float beta, float bias) {
  require(size > 0 && size % 2 == 1 && size < INT32_MAX, "its size is ", size, ", but must be odd");
  const Attributes attributes = {{"radius", size / 2},
                                 {"alpha", alpha / static_cast<float>(size)},
                                 {"beta", beta},
                                 {"bias", bias}};
  return e.emit("LOCAL_RESPONSE_NORMALIZATION", {x}, attributes);
}

namespace {

/// From the fields `<stem>_h` and `<stem>_w`, or from a list of none, one or `count`.
Dims per_axis(const Message& p, const std::string& list, const std::string& stem, int count,
              int64_t otherwise) {
  if (p.has(stem + "_h") || p.has(stem + "_w")) {
    require(count == 2 && !p.has(list), stem, "_h and ", stem, "_w are for images, and exclude ",
            list);
    return {p.integer(stem + "_h"), p.integer(stem + "_w")};
  }
  const std::vector<int64_t> given = p.integers(list);
  require(given.size() <= 1 || std::ssize(given) == count, "it has ", given.size(), " of ", list,
          " for ", count, " axes");
  return given.size() <= 1 ? Dims::filled(count, given.empty() ? otherwise : given[0])
                           : Dims(given.begin(), given.end());
}

Slides slides_of(const Message& p, const Value* x) {
  const int count = rank_of(x) - 2;
  require(1 <= count && count <= 3, "its input has shape ", x->shape(),
          ", but needs 1 to 3 spatial axes");
  const Dims taps = per_axis(p, "kernel_size", "kernel", count, 0),
             strides = per_axis(p, "stride", "stride", count, 1);
  const Dims pads = per_axis(p, "pad", "pad", count, 0);
  const Dims dilations =
      p.has("dilation") ? per_axis(p, "dilation", "dilation", count, 1) : Dims::filled(count, 1);
  require(std::ranges::min(taps) > 0, "it has no kernel_size");
  Slides slides(count);
  for (int i = 0; i < count; ++i) slides[i] = {taps[i], strides[i], dilations[i], pads[i], pads[i]};
  return slides;
}

Values convolution(Call& c) {
  Emitter& e = c.e;
  const Message p = c["convolution_param"];
  const Slides slides = slides_of(p, c.in());
  require(c.axis(p.integer("axis")) == 1, "axis = ", p.integer("axis"), " is not supported");
  const bool is_transposed = c.layer.lowering->type == "Deconvolution";
  const int64_t channels = size_of(c.in(), 1), filters = p.integer("num_output");
  const int64_t groups =
      c.layer.type.find("Depthwise") != std::string::npos ? channels : p.integer("group");
  require(filters > 0, "it has no num_output");
  require(groups > 0 && channels % groups == 0 && filters % groups == 0, channels, " channels and ",
          filters, " filters do not make ", groups, " groups");
  Shape shape =
      is_transposed ? Shape{channels, filters / groups} : Shape{filters, channels / groups};
  for (const Slide& slide : slides) shape.push_back(slide.taps);
  Value* weights = move_axis(e, c.blob(shape), 1, -1);
  if (is_transposed) weights = transposed_filters(e, weights, groups);
  Value* bias = p.flag("bias_term") ? c.blob({filters}) : nullptr;

  Values results;
  for (Value* x : c.inputs) {
    Value* y = (is_transposed ? convolve_transposed : convolve)(e, move_axis(e, x, 1, -1), weights,
                                                                bias, slides);
    results.push_back(move_axis(e, y, -1, 1));
  }
  return results;
}

/// Declared padding counts as zeros, but what rounding up adds does not.
Value* average(Emitter& e, Value* x, Slides slides) {
  Slides declared = slides;
  for (size_t i = 0; i < slides.size(); ++i) {
    declared[i].after = slides[i].before;
    slides[i].after = std::max<int64_t>(slides[i].after - slides[i].before, 0);
    slides[i].before = 0;
  }
  return pool(e, "AVERAGE_POOL_2D", take_padding(e, x, declared), slides);
}

Values pooling(Call& c) {
  Emitter& e = c.e;
  const Message p = c["pooling_param"];
  const std::string method = p.text("pool");
  require(method != "STOCHASTIC", "pool = STOCHASTIC is not supported");
  if (p.flag("global_pooling"))
    return {e.reduce(method == "MAX" ? "REDUCE_MAX" : "MEAN", c.in(),
                     axes_between(2, rank_of(c.in())))};

  Slides slides = slides_of(p, c.in());
  for (const Slide& slide : slides)
    require(slide.before < slide.taps, "its pad must be less than its kernel_size");
  Value* x = move_axis(e, c.in(), 1, -1);
  if (p.text("round_mode") == "CEIL" && p.flag("ceil_mode")) round_up(x, slides);
  return {move_axis(e, method == "MAX" ? pool(e, "MAX_POOL_2D", x, slides) : average(e, x, slides),
                    -1, 1)};
}

Values response_normalization(Call& c) {
  Emitter& e = c.e;
  const Message p = c["lrn_param"];
  const int64_t size = p.integer("local_size");
  Value* x = move_axis(e, c.in(), 1, -1);
  if (p.text("norm_region") == "ACROSS_CHANNELS")
    return {move_axis(e, local_response(e, x, size, p.real("alpha"), p.real("beta"), p.real("k")),
                      -1, 1)};

  require(size % 2 == 1, "its size is ", size, ", but must be odd");
  Value* energy = average(e, power(e, x, 2), Slides(2, {size, 1, 1, size / 2, size / 2}));
  // Caffe leaves k out of this form.
  Value* factor =
      power(e, with(e, "ADD", with(e, "MUL", energy, p.real("alpha")), 1), -p.real("beta"));
  return {move_axis(e, e.emit("MUL", {x, factor}), -1, 1)};
}

constexpr Lowering kLowerings[] = {
    {"Convolution", convolution, "1 to 3 spatial axes, with the channels at axis 1"},
    {"ConvolutionDepthwise", convolution, "a fork's; likewise"},
    {"DepthwiseConvolution", convolution, "a fork's; as Convolution"},
    {"Deconvolution", convolution, "as Convolution"},
    {"LRN", response_normalization},
    {"Pooling", pooling, "not stochastic, and without a mask"},
};

}  // namespace

std::span<const Lowering> window_layers() { return kLowerings; }

}  // namespace oned::caffe
