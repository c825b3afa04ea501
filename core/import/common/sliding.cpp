#include "core/import/common/sliding.h"

#include "core/import/common/formulas.h"
#include "core/ops/window.h"

namespace oned::layers {
namespace {

constexpr int64_t kMaxSetting = 1 << 20;

void check(const Value* x, const Slides& slides) {
  require(!slides.empty() && slides.size() <= 3 && rank_of(x) == std::ssize(slides) + 2,
          "a window of ", slides.size(), " axes does not fit an input of ", x->shape());
  for (const Slide& slide : slides) {
    for (const int64_t setting : {slide.taps, slide.stride, slide.dilation})
      require(1 <= setting && setting <= kMaxSetting, "a window, stride or dilation cannot be ",
              setting);
    for (const int64_t amount : {slide.before, slide.after})
      require(std::abs(amount) <= kMaxSetting, "a padding cannot be ", amount);
  }
}

/// Whether SAME gives the windows of the slides' own padding.
bool is_like_same(const Value* x, const Slides& slides) {
  for (int i = 0; i < std::ssize(slides); ++i) {
    const Slide& slide = slides[i];
    const Dim& size = x->shape()[1 + i];
    if (slide.is_same) continue;
    if (!size.is_known() && slide.stride > 1) return false;
    const int64_t length = size.value_or(slide.extent());
    const WindowAxis same =
        WindowAxis::of(Padding::kSame, length, slide.taps, slide.stride, slide.dilation);
    const int64_t room = length + slide.before + slide.after - slide.extent();
    if (room < 0 || same.pad_before != slide.before || same.output != room / slide.stride + 1)
      return false;
  }
  return true;
}

Value* surround(Emitter& e, Value* x, const Slides& slides, double value) {
  Dims before = Dims::filled(rank_of(x), 0), after = before;
  for (int i = 0; i < std::ssize(slides); ++i) {
    before[1 + i] = slides[i].before;
    after[1 + i] = slides[i].after;
  }
  return pad(e, x, before, after, value);
}

Attributes attributes_of(const Slides& slides, bool is_same) {
  Attributes attributes = {{"padding", is_same ? "SAME" : "VALID"}};
  for (size_t i = 0; i < slides.size(); ++i) {
    const char axis = "dhw"[3 - slides.size() + i];
    attributes.push_back({concat("stride_", axis), slides[i].stride});
    attributes.push_back({concat("dilation_", axis, "_factor"), slides[i].dilation});
  }
  return attributes;
}

/// The slides of a sequence, as those of an image with one row.
Slides as_row(const Slide& slide) { return {{.is_same = slide.is_same}, slide}; }

/// How many groups the weights make of the input's channels.
int64_t groups_of(const Value* x, const Value* weights) {
  const int64_t depth = size_of(weights, -1), channels = x->shape().back().value_or(depth);
  require(depth > 0 && channels > 0 && channels % depth == 0 &&
              size_of(weights, 0) % (channels / depth) == 0,
          "its weights do not fit an input of ", channels, " channels");
  return channels / depth;
}

/// Spreads the elements of the spatial axes out, by a setting of each slide.
Value* spread(Emitter& e, Value* x, const Slides& slides, int64_t Slide::* setting) {
  Dims factors = Dims::filled(rank_of(x), 1);
  for (int i = 0; i < std::ssize(slides); ++i) factors[1 + i] = slides[i].*setting;
  return factors.product() == 1 ? x : e.emit("DILATE", {x, e.integers(factors), e.number(0, x)});
}

/// circle's transposed convolutions have no groups, so this one is a plain convolution.
Value* convolve_spread(Emitter& e, Value* x, Value* weights, Value* bias, Slides slides) {
  x = spread(e, x, slides, &Slide::stride);
  for (Slide& slide : slides) {
    require(!slide.is_same, "groups need explicit padding");
    slide = {slide.taps, 1, slide.dilation, slide.extent() - 1 - slide.before,
             slide.extent() - 1 - slide.after};
  }
  weights = e.emit("REVERSE_V2", {weights, e.integers(axes_between(1, rank_of(x) - 1))});
  return convolve(e, x, weights, bias, slides);
}

/// What turns the mean of a window with its padding into that of the input's part of it.
Value* without_padding(Emitter& e, Value* y, int axis, const Slide& slide, int64_t length) {
  const int64_t windows = size_of(y, axis);
  require(windows <= kMaxSetting, "an axis of ", windows, " windows is too long");
  std::vector<float> factors(windows);
  for (int64_t i = 0; i < windows; ++i) {
    const int64_t start = i * slide.stride - slide.before;
    const int64_t inside = std::min(start + slide.taps, length) - std::max<int64_t>(start, 0);
    factors[i] = static_cast<float>(slide.taps) / static_cast<float>(std::max<int64_t>(inside, 1));
  }
  if (std::ranges::count(factors, 1) == windows) return y;
  return e.emit("MUL", {y, along(e, e.constant(Tensor::of({windows}, factors)), {axis}, y)});
}

/// Each plane first, then across the planes: both the maximum and the mean separate so.
Value* pool_volume(Emitter& e, std::string_view op, Value* x, const Slides& slides) {
  Value* planes = pool(e, op, merge_axes(e, x, 0, 2), {slides[1], slides[2]});
  planes = split_axis(e, planes, 0, e.sizes(x, 0, 2));
  Value* y = pool(e, op, merge_axes(e, planes, 2, 4), {slides[0], {.is_same = slides[0].is_same}});
  return split_axis(e, y, 2, e.sizes(planes, 2, 4));
}

}  // namespace

Value* convolve(Emitter& e, Value* x, Value* weights, Value* bias, Slides slides) {
  check(x, slides);
  if (slides.size() == 1) {
    x = e.unsqueeze(x, 1);
    return e.squeeze(convolve(e, x, e.unsqueeze(weights, 1), bias, as_row(slides[0])), 1);
  }
  const int64_t groups = groups_of(x, weights), filters = size_of(weights, 0),
                depth = size_of(weights, -1);
  // TFLite's kernels want a bias.
  if (bias == nullptr) bias = e.constant(Tensor::of({filters}, std::vector<float>(filters)));
  if (slides.size() == 3 && groups > 1) {
    Values parts;
    for (int64_t group = 0, share = filters / groups; group < groups; ++group) {
      const auto mine = [&](Value* all, int axis, int64_t size) {
        return e.slice(all, axis, group * size, (group + 1) * size);
      };
      const Values operands = {mine(x, -1, depth), mine(weights, 0, share), mine(bias, 0, share)};
      parts.push_back(convolve(e, operands[0], operands[1], operands[2], slides));
    }
    return e.join(parts, 4);
  }

  const bool is_same = is_like_same(x, slides);
  if (!is_same) x = surround(e, x, slides, 0);
  Attributes attributes = attributes_of(slides, is_same);
  if (slides.size() == 3)
    return e.emit("CONV_3D", {x, move_axis(e, weights, 0, -1), bias}, attributes);
  if (groups == 1 || depth > 1) return e.emit("CONV_2D", {x, weights, bias}, attributes);
  attributes.push_back({"depth_multiplier", filters / groups});
  return e.emit("DEPTHWISE_CONV_2D", {x, e.swap_axes(weights, 0, 3), bias}, attributes);
}

Value* convolve_transposed(Emitter& e, Value* x, Value* weights, Value* bias, Slides slides) {
  check(x, slides);
  if (slides.size() == 1) {
    x = e.unsqueeze(x, 1);
    return e.squeeze(convolve_transposed(e, x, e.unsqueeze(weights, 1), bias, as_row(slides[0])),
                     1);
  }
  if (groups_of(x, weights) > 1) return convolve_spread(e, x, weights, bias, slides);
  weights = spread(e, weights, slides, &Slide::dilation);
  const bool is_same = std::ranges::all_of(slides, [](const Slide& slide) {
    const int64_t excess = slide.extent() - slide.stride;
    return slide.is_same ||
           (excess >= 0 && slide.before == excess / 2 && slide.before + slide.after == excess);
  });

  Values sizes = {e.sizes(x, 0, 1)};
  for (int i = 0; i < std::ssize(slides); ++i) {
    Slide& slide = slides[i];
    int64_t more = slide.is_same ? -slide.after : 0;
    if (!is_same) more = slide.extent() - slide.stride + std::max<int64_t>(-slide.after, 0);
    sizes.push_back(with(e, "ADD", with(e, "MUL", e.sizes(x, 1 + i, 2 + i), slide.stride), more));
    slide = {.stride = slide.stride,
             .before = -slide.before,
             .after = std::min<int64_t>(-slide.after, 0)};
  }
  sizes.push_back(e.sizes(weights, 0, 1));
  Shape shape = x->shape();
  for (int axis = 1; axis < shape.rank(); ++axis)
    shape[axis] = sizes[axis]->is_constant()
                      ? Dim(std::max<int64_t>(integer_at(sizes[axis]->view(), 0), 0))
                      : Dim::unknown();
  // The batch follows the input, so a constant can stand for sizes that lack only it.
  if (shape.from(1).is_static() && !shape[0].is_known()) sizes[0] = e.integers({1});

  const bool is_volume = slides.size() == 3;
  Values inputs = {e.join(sizes), is_volume ? move_axis(e, weights, 0, 3) : weights, x};
  if (bias != nullptr) inputs.push_back(bias);
  Value* y = e.emit_many(is_volume ? "CONV_3D_TRANSPOSE" : "TRANSPOSE_CONV", inputs,
                         attributes_of(slides, is_same), {{x->dtype(), Shape::unranked()}})[0];
  y->type.shape = unify(y->shape(), shape);
  return is_same ? y : surround(e, y, slides, 0);
}

Value* pool(Emitter& e, std::string_view op, Value* x, Slides slides) {
  check(x, slides);
  if (slides.size() == 1) return e.squeeze(pool(e, op, e.unsqueeze(x, 1), as_row(slides[0])), 1);
  if (slides.size() == 3) return pool_volume(e, op, x, slides);

  const bool is_same = is_like_same(x, slides), is_max = op == "MAX_POOL_2D";
  Attributes attributes = attributes_of(slides, is_same);
  attributes.push_back({"filter_height", slides[0].taps});
  attributes.push_back({"filter_width", slides[1].taps});
  if (is_same) return e.emit(op, {x}, attributes);
  Value* y = e.emit(op, {surround(e, x, slides, is_max ? std::numeric_limits<float>::lowest() : 0)},
                    attributes);
  for (const int i : {0, 1}) {
    if (!is_max && slides[i].before + slides[i].after > 0)
      y = without_padding(e, y, 1 + i, slides[i], size_of(x, 1 + i));
  }
  return y;
}

Value* take_padding(Emitter& e, Value* x, Slides& slides) {
  check(x, slides);
  x = surround(e, x, slides, 0);
  for (Slide& slide : slides) slide.before = slide.after = 0;
  return x;
}

}  // namespace oned::layers
