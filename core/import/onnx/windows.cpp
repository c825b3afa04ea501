#include <cmath>

#include "core/import/onnx/call.h"
#include "core/import/onnx/quantization.h"

namespace oned::onnx {
namespace {

// Convolutions and pools. circle has their channels last, and two or three spatial axes.

struct Axis {
  Dim input = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;
  /// Whether the padding is whatever circle's SAME gives.
  bool is_same = false;

  int64_t extent() const { return (taps - 1) * dilation + 1; }
  /// All the padding that SAME adds, if that is known.
  std::optional<int64_t> same_total() const {
    if (stride == 1 || extent() == 1) return extent() - 1;
    if (!input.is_known()) return std::nullopt;
    return std::max<int64_t>(
        (divide_up(input.value(), stride) - 1) * stride + extent() - input.value(), 0);
  }
  /// Whether SAME gives the same windows.
  bool fits_same() const {
    if (is_same) return true;
    if (!same_total() || before != *same_total() / 2) return false;
    if (stride == 1 || !input.is_known()) return after == *same_total() - before;
    return (input.value() + before + after - extent()) / stride + 1 ==
           divide_up(input.value(), stride);
  }
};

using Axes = std::vector<Axis>;

/// The attribute's list, or `count` times `otherwise`. Each entry lies between `least` and 2^20.
Dims per_axis(Call& c, const char* name, int count, int64_t otherwise, int64_t least) {
  const Dims values = c.integers(name).value_or(Dims::filled(count, otherwise));
  const auto is_sound = [&](int64_t value) { return least <= value && value <= 1 << 20; };
  require(values.size() == count && std::ranges::all_of(values, is_sound), "attribute ", name,
          " cannot be ", values);
  return values;
}

/// Without what `auto_pad` asks for.
Axes read_axes(Call& c, const Dims& taps) {
  const int count = rank_of(c.in()) - 2;
  require(1 <= count && count <= 3 && taps.size() == count, "a window of ", taps, " over ",
          c.in()->shape(), " is not supported");
  const Dims strides = per_axis(c, "strides", count, 1, 1),
             dilations = per_axis(c, "dilations", count, 1, 1);
  const Dims pads = per_axis(c, "pads", 2 * count, 0, 0);
  Axes axes(count);
  for (int i = 0; i < count; ++i)
    axes[i] = {c.in()->shape()[2 + i], taps[i], strides[i], dilations[i], pads[i], pads[count + i]};
  return axes;
}

Axes read_window(Call& c, const Dims& taps) {
  Axes axes = read_axes(c, taps);
  const std::string mode = c.text("auto_pad", "NOTSET");
  for (Axis& axis : axes) {
    if (!mode.starts_with("SAME")) continue;
    axis.is_same = mode == "SAME_UPPER";
    require(axis.is_same || axis.same_total(),
            "SAME_LOWER needs a known size; --input_shapes may give it");
    const int64_t total = axis.same_total().value_or(0);
    axis.before = axis.is_same ? total / 2 : total - total / 2;
    axis.after = total - axis.before;
  }
  if (axes.size() == 1) axes.insert(axes.begin(), Axis());
  return axes;
}

/// With the channels last, and with a height of 1 for a sequence.
Value* to_circle(Emitter& e, Value* x) {
  if (rank_of(x) == 3) x = e.unsqueeze(x, 2);
  return e.transpose(x, rank_of(x) == 4 ? Dims{0, 2, 3, 1} : Dims{0, 2, 3, 4, 1});
}

Value* to_onnx(Call& c, Emitter& e, Value* y) {
  y = e.transpose(y, rank_of(y) == 4 ? Dims{0, 3, 1, 2} : Dims{0, 4, 1, 2, 3});
  return rank_of(c.in()) == 3 ? e.squeeze(y, 2) : y;
}

Value* padded(Emitter& e, Value* x, const Axes& axes, double value = 0) {
  std::vector<int32_t> table = {0, 0};
  for (const Axis& axis : axes) {
    require(!axis.is_same || axis.same_total(),
            "this padding needs a known size; --input_shapes may give it");
    table.insert(table.end(),
                 {static_cast<int32_t>(axis.before), static_cast<int32_t>(axis.after)});
  }
  table.insert(table.end(), {0, 0});
  if (std::ranges::max(table) == 0) return x;
  Value* paddings = e.constant(Tensor::of({rank_of(x), 2}, table));
  return value == 0 ? e.emit("PAD", {x, paddings})
                    : e.emit("PADV2", {x, paddings, e.number(value, x)});
}

bool fits_same(const Axes& axes) { return std::ranges::all_of(axes, &Axis::fits_same); }

Attributes sliding(const Axes& axes, bool is_same) {
  Attributes attributes = {{"padding", is_same ? "SAME" : "VALID"}};
  const std::string_view letters = axes.size() == 2 ? "hw" : "dhw";
  for (size_t i = 0; i < axes.size(); ++i) {
    attributes.push_back({concat("stride_", letters[i]), axes[i].stride});
    attributes.push_back({concat("dilation_", letters[i], "_factor"), axes[i].dilation});
  }
  return attributes;
}

Dims taps_of(Call& c, const Value* weights) {
  require(weights->shape().is_static() && rank_of(weights) > 2, "its weights have shape ",
          weights->shape());
  const Dims taps = weights->shape().dims().from(2);
  require(c.integers("kernel_shape").value_or(taps) == taps,
          "attribute kernel_shape does not fit its weights");
  return taps;
}

Value* convolve(Call& c, Emitter& e, Value* x, Value* weights, Value* bias) {
  require(is_float(x->dtype()), x->dtype(), " is not supported");
  const Axes axes = read_window(c, taps_of(c, weights));
  const int64_t groups = c.integer("group", 1), filters = size_of(weights, 0),
                depth = size_of(weights, 1);
  require(groups > 0 && !x->shape()[1].conflicts_with(Dim(groups) * depth), "weights ",
          weights->shape(), " do not fit ", x->shape());
  if (bias == nullptr) bias = e.constant(Tensor::of({filters}, std::vector<float>(filters)));
  x = to_circle(e, x);
  if (!fits_same(axes)) x = padded(e, x, axes);
  Attributes attributes = sliding(axes, fits_same(axes));
  if (axes.size() == 3) {
    require(groups == 1, "groups are not supported in three dimensions");
    return to_onnx(c, e,
                   e.emit("CONV_3D", {x, e.transpose(weights, {2, 3, 4, 1, 0}), bias}, attributes));
  }
  if (rank_of(weights) == 3) weights = e.unsqueeze(weights, 2);
  if (groups == 1 || depth > 1)
    return to_onnx(c, e, e.emit("CONV_2D", {x, to_circle(e, weights), bias}, attributes));
  attributes.push_back({"depth_multiplier", filters / groups});
  return to_onnx(
      c, e, e.emit("DEPTHWISE_CONV_2D", {x, e.transpose(weights, {1, 2, 3, 0}), bias}, attributes));
}

Values convolution(Call& c, Emitter& e) { return {convolve(c, e, c.in(), c.in(1), c.optional(2))}; }

Values quantized_convolution(Call& c, Emitter& e) {
  Value* bias = c.optional(8)
                    ? dequantized(e, c.in(8), {e.emit("MUL", {c.in(1), c.in(4)}), nullptr, 0})
                    : nullptr;
  Value* x = dequantized(e, c.in(0), {c.in(1), c.in(2)});
  Value* y = convolve(c, e, x, dequantized(e, c.in(3), {c.in(4), c.in(5), 0}), bias);
  return {quantized(e, y, {c.in(6), c.in(7)}, c.in(7)->dtype())};
}

/// Sets what is cut from each end of the full result. It is negative where zeros are added.
void read_crops(Call& c, Axes& axes) {
  const int count = static_cast<int>(axes.size());
  const Dims extra = per_axis(c, "output_padding", count, 0, 0);
  const std::string mode = c.text("auto_pad", "NOTSET");
  const bool has_sizes = c.attribute("output_shape") != nullptr;
  const Dims sizes = per_axis(c, "output_shape", count, 1, 1);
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
  c.only("group", 1);
  Axes axes = read_axes(c, taps_of(c, c.in(1)));
  require(axes.size() < 3 && is_float(c.in()->dtype()),
          "only floats in one or two dimensions are supported");
  read_crops(c, axes);
  if (axes.size() == 1) axes.insert(axes.begin(), Axis());
  Value *x = to_circle(e, c.in()), *weights = e.swap_axes(to_circle(e, c.in(1)), 0, 3);
  weights = e.emit("DILATE", {weights, e.integers({1, axes[0].dilation, axes[1].dilation, 1}),
                              e.number(0, weights)});

  Values sizes = {e.sizes(x, 0, 1)};
  for (const int i : {0, 1}) {
    Value* spread = e.emit("MUL", {e.sizes(x, 1 + i, 2 + i), e.integers({axes[i].stride})});
    sizes.push_back(e.emit("ADD", {spread, e.integers({axes[i].extent() - axes[i].stride})}));
  }
  sizes.push_back(e.sizes(weights, 0, 1));
  Value* y = e.emit_many("TRANSPOSE_CONV", {e.join(sizes), weights, x}, sliding(axes, false),
                         {{x->dtype(), Shape::unranked()}})[0];
  for (const int i : {0, 1}) {
    Axis& axis = axes[i];
    if (axis.before > 0 || axis.after > 0)
      y = e.slice(y, 1 + i, axis.before, axis.after > 0 ? -axis.after : INT32_MAX);
    axis.before = 0;
    axis.after = std::max<int64_t>(-axis.after, 0);
  }
  y = padded(e, y, axes);
  return {to_onnx(c, e, c.optional(2) ? e.emit("ADD", {y, c.in(2)}) : y)};
}

/// Pads further, so that a last window which starts inside the image is whole.
Axes with_ceiling(Axes axes) {
  for (Axis& axis : axes) {
    if (axis.stride == 1 || axis.is_same) continue;
    require(axis.input.is_known(), "ceil_mode needs a known size; --input_shapes may give it");
    const int64_t end = axis.before + axis.input.value();
    int64_t last = divide_up(end + axis.after - axis.extent(), axis.stride) * axis.stride;
    if (last >= end) last -= axis.stride;
    axis.after = std::max<int64_t>(last + axis.extent() - end, 0);
  }
  return axes;
}

Values pool(Call& c, Emitter& e) {
  const bool is_max = c.type() == "MaxPool",
             counts_padding = c.integer("count_include_pad", 0) != 0;
  c.pass_over("storage_order");
  const Axes given =
      read_window(c, per_axis(c, "kernel_shape", std::max(rank_of(c.in()) - 2, 0), 0, 1));
  require(given.size() == 2, "three dimensions are not supported");
  require(given[0].dilation == 1 && given[1].dilation == 1, "attribute dilations is not supported");
  const Axes axes = c.integer("ceil_mode", 0) != 0 ? with_ceiling(given) : given;
  const auto slide = [&](Value* x, bool is_same) {
    Attributes attributes = sliding(axes, is_same);
    attributes.insert(attributes.end(),
                      {{"filter_height", axes[0].taps}, {"filter_width", axes[1].taps}});
    return e.emit(is_max ? "MAX_POOL_2D" : "AVERAGE_POOL_2D", {x}, attributes);
  };
  Value* x =
      to_circle(e, e.cast(c.in(), is_integer(c.in()->dtype()) ? DType::kFloat32 : c.in()->dtype()));
  if (!counts_padding && fits_same(axes))
    return {e.cast(to_onnx(c, e, slide(x, true)), c.in()->dtype())};

  Value* surrounded = padded(e, x, axes, is_max ? -INFINITY : 0);
  Value* y = slide(surrounded, false);
  Axes uncounted = axes;
  for (size_t i = 0; counts_padding && i < axes.size(); ++i) {
    uncounted[i].before = 0;
    uncounted[i].after = std::max<int64_t>(axes[i].after - given[i].after, 0);
  }
  const auto is_padded = [](const Axis& axis) { return axis.before + axis.after > 0; };
  if (!is_max && std::ranges::any_of(uncounted, is_padded)) {
    // Divides by the share of each window that counts.
    Value* area = e.emit(
        "SUB", {e.sizes(surrounded, 1, 3), e.integers({uncounted[0].before + uncounted[0].after,
                                                       uncounted[1].before + uncounted[1].after})});
    Value* ones =
        e.emit("BROADCAST_TO", {e.number(1, x), e.join({e.integers({1}), area, e.integers({1})})});
    y = e.emit("DIV", {y, slide(padded(e, ones, uncounted), false)});
  }
  return {e.cast(to_onnx(c, e, y), c.in()->dtype())};
}

constexpr Lowering kLowerings[] = {
    {"AveragePool", pool, "1 or 2 dimensions, without dilation"},
    {"Conv", convolution, "no groups in 3 dimensions"},
    {"ConvTranspose", transposed_convolution, "1 or 2 dimensions, without groups"},
    {"MaxPool", pool, "1 or 2 dimensions, without dilation or indices"},
    {"QLinearConv", quantized_convolution, "as Conv"},
};

}  // namespace

std::span<const Lowering> window_lowerings() { return kLowerings; }

}  // namespace oned::onnx
