#include <cmath>

#include "core/import/common/sliding.h"
#include "core/import/onnx/formulas.h"
#include "core/import/onnx/windows.h"

namespace oned::onnx {
namespace {

/// Pads further, so that a last window which starts inside the image is whole.
Axes with_ceiling(Axes axes) {
  for (Axis& axis : axes) {
    if (axis.padding != Axis::kGiven) continue;
    int64_t after = std::min(axis.after + axis.stride, axis.extent()) - 1;
    if (axis.input.is_known())
      after -= std::max<int64_t>(axis.input.value() + axis.before + after - axis.extent(), 0) %
               axis.stride;
    axis.after = std::max(axis.after, after);
  }
  return axes;
}

/// The windows that the attributes give, and those that `ceil_mode` makes of them.
std::pair<Axes, Axes> read_pool(Call& c, Term& x) {
  const int count = c.integers("kernel_shape").value_or(Dims()).size();
  x = x.like(x.emitter().with_rank(x, count + 2));
  const Axes given = read_window(c, x->shape(), per_axis(c, "kernel_shape", count, 1, 1));
  const bool is_same = c.text("auto_pad", "").starts_with("SAME");
  return {given, c.integer("ceil_mode", 0) != 0 && !is_same ? with_ceiling(given) : given};
}

bool has_builtin(Term x, const Axes& axes) {
  return x->dtype() == DType::kFloat32 && axes.size() <= 2 &&
         std::ranges::max(axes, {}, &Axis::dilation).dilation == 1;
}

/// The largest or the mean of each window. Only with `is_same` is anything padded.
Term slide(Term x, const Axes& given, bool is_max, bool is_same = false) {
  Emitter& e = x.emitter();
  if (has_builtin(x, given)) {
    layers::Slides slides;
    for (const Axis& axis : given)
      slides.push_back({.taps = axis.taps, .stride = axis.stride, .is_same = is_same});
    return channels_first(x.like(
        layers::pool(e, is_max ? "MAX_POOL_2D" : "AVERAGE_POOL_2D", channels_last(x), slides)));
  }
  const auto list = [&](int64_t Axis::* field) {
    Dims values = {1, 1};
    for (const Axis& axis : given) values.push_back(axis.*field);
    return values;
  };
  const Term y(e, e.emit("REDUCE_WINDOW",
                         {x, x.like(is_max ? -INFINITY : 0), e.integers(list(&Axis::taps)),
                          e.integers(list(&Axis::stride)), e.integers(list(&Axis::dilation))},
                         {{"reduce_function", is_max ? "MAXIMUM" : "ADD"}}));
  return is_max ? y : y / list(&Axis::taps).product();
}

Term average(Term x, const Axes& given, const Axes& axes, bool counts_padding) {
  Emitter& e = x.emitter();
  const Term y = slide(padded(x, 2, axes), axes, false);
  Axes beyond = axes;
  bool has_gaps = false;
  for (size_t i = 0; i < axes.size(); ++i) {
    beyond[i] = {.after = axes[i].after - given[i].after};
    require(
        !counts_padding || beyond[i].after == 0 || axes[i].dilation == 1,
        "ONNX and ONNX Runtime differ on what a dilated window counts where ceil_mode extends it");
    has_gaps |= counts_padding
                    ? beyond[i].after > 0
                    : axes[i].before + axes[i].after > 0 || axes[i].padding != Axis::kGiven;
  }
  if (!has_gaps) return y;
  // Divides by the share of each window that counts.
  const Term ones = x.like(1).broadcast_to({e.integers({1, 1}), x.sizes(2)});
  return y / slide(padded(padded(ones, 2, given, counts_padding ? 1 : 0), 2, beyond), axes, false);
}

Term sized_power(Term x, double exponent) {
  return exponent == 2 ? x * x : x.then("ABS").with("POW", exponent);
}

/// The first operator set has a float.
double order_of(Call& c) {
  return c.opset < 2 ? c.real("p", 2) : static_cast<double>(c.integer("p", 2));
}

/// Where each maximum lies in all of `x`.
Term places_of_maxima(Call& c, Term x) {
  Emitter& e = x.emitter();
  const Axes axes = read_pool(c, x).second;
  const WindowPlaces places(x.sizes(2), x.like(e.integers(*c.integers("kernel_shape"))), axes);
  const Term pixels = places.pixels(c.integer("storage_order", 0) != 0);
  const Term taps = arg_max(patches(x, places, x.like(-INFINITY)), 2).as(DType::kInt32);
  const Term pixel =
      pixels.reshape({-1}).gather(taps * pixels.size(1) + pixels.size(1).range()).as(DType::kInt64);
  const Term plane = (positions(taps, 0) * x.size(1) + positions(taps, 1)).as(DType::kInt64);
  return (plane * e.cast(e.product_of_sizes(x, 2, rank_of(x)), DType::kInt64) + pixel)
      .reshape_to({x.sizes(0, 2), e.join(places.counts)});
}

Values windowed(Call& c, Emitter& /*e*/) {
  const Term x = is_integer(c[0]->dtype()) ? c[0].as(DType::kFloat32) : c[0];
  Values results = {pool(c, x, c.type()).as(c[0]->dtype())};
  if (c.type() == "MaxPool") c.pass_over("storage_order");
  if (c.type() == "MaxPool" && c.wants(1)) results.push_back(places_of_maxima(c, x));
  return results;
}

Values global(Call& c, Emitter& /*e*/) {
  const Dims axes = axes_between(2, rank_of(c[0]));
  if (c.type() == "GlobalLpPool")
    return {sized_power(c[0], order_of(c)).reduce("SUM", axes).with("POW", 1 / order_of(c))};
  return {c[0].reduce(c.type() == "GlobalMaxPool" ? "REDUCE_MAX" : "MEAN", axes)};
}

Values unpool(Call& c, Emitter& e) {
  Term x = c[0];
  const Axes axes = read_pool(c, x).first;
  Values parts = {x.sizes(0, 2)};
  for (int i = 0; i < std::ssize(axes); ++i)
    parts.push_back((x.sizes(2 + i, 3 + i) - 1) * axes[i].stride +
                    (axes[i].taps - axes[i].before - axes[i].after));
  const Term sizes = c.optional(2) ? c[2].as(DType::kInt32) : x.like(e.join(parts));
  const Term zeros = x.like(0).broadcast_to({sizes.reduce("REDUCE_PROD", {0})});
  return {replace_rows(zeros, c[1].reshape({-1}), x.reshape({-1})).reshape_to({sizes})};
}

constexpr Lowering kLowerings[] = {
    {"AveragePool", windowed, "not all of dilations, `ceil_mode` and `count_include_pad`"},
    {"GlobalAveragePool", global},
    {"GlobalLpPool", global},
    {"GlobalMaxPool", global},
    {"LpPool", windowed},
    {"MaxPool", windowed},
    {"MaxUnpool", unpool},
};

}  // namespace

std::span<const Lowering> pool_lowerings() { return kLowerings; }

Term pool(Call& c, Term x, std::string_view kind) {
  const auto [given, axes] = read_pool(c, x);
  if (kind == "LpPool") {
    const Term means = slide(padded(sized_power(x, order_of(c)), 2, axes), axes, false);
    return (means * c.integers("kernel_shape")->product()).with("POW", 1 / order_of(c));
  }
  const bool is_max = kind == "MaxPool",
             counts_padding = !is_max && c.integer("count_include_pad", 0) != 0;
  if (!counts_padding && has_builtin(x, axes) && fits_same(axes))
    return slide(x, axes, is_max, true);
  return is_max ? slide(padded(x, 2, axes, -INFINITY), axes, true)
                : average(x, given, axes, counts_padding);
}

}  // namespace oned::onnx
