#include "core/import/onnx/windows.h"

#include "core/import/onnx/formulas.h"

namespace oned::onnx {

std::optional<int64_t> Axis::same_total() const {
  if (stride == 1 || extent() == 1) return extent() - 1;
  if (!input.is_known()) return std::nullopt;
  return std::max<int64_t>(
      (divide_up(input.value(), stride) - 1) * stride + extent() - input.value(), 0);
}

bool Axis::fits_same() const {
  if (padding != kGiven) return padding == kSameUpper;
  const std::optional<int64_t> total = same_total();
  if (!total || before != *total / 2) return false;
  if (stride == 1 || !input.is_known()) return after == *total - before;
  return (input.value() + before + after - extent()) / stride + 1 ==
         divide_up(input.value(), stride);
}

std::pair<Term, Term> Axis::pads(Term size) const {
  if (padding == kGiven) return {size.like(before), size.like(after)};
  const Term total = (-((size - 1) % stride) + (extent() - 1)).at_least(0), half = total / 2;
  return padding == kSameUpper ? std::pair(half, total - half) : std::pair(total - half, half);
}

Dims per_axis(Call& c, const char* name, int count, int64_t otherwise, int64_t least) {
  const Dims values = c.integers(name).value_or(Dims::filled(count, otherwise));
  const auto is_sound = [&](int64_t value) { return least <= value && value <= 1 << 20; };
  require(values.size() == count && std::ranges::all_of(values, is_sound), "attribute ", name,
          " cannot be ", values);
  return values;
}

Axes read_axes(Call& c, const Shape& x, const Dims& taps) {
  const int count = taps.size();
  require(count > 0 && x.rank() == count + 2, "a window of ", taps, " does not fit ", x);
  const Dims strides = per_axis(c, "strides", count, 1, 1),
             dilations = per_axis(c, "dilations", count, 1, 1);
  const Dims pads = per_axis(c, "pads", 2 * count, 0, 0);
  Axes axes(count);
  for (int i = 0; i < count; ++i)
    axes[i] = {x[2 + i], taps[i], strides[i], dilations[i], pads[i], pads[count + i]};
  return axes;
}

Axes read_window(Call& c, const Shape& x, const Dims& taps) {
  Axes axes = read_axes(c, x, taps);
  const int mode = c.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", ""});
  for (Axis& axis : axes) {
    if (mode != Axis::kSameUpper && mode != Axis::kSameLower) continue;
    const int64_t total = axis.same_total().value_or(0);
    if (!axis.same_total()) axis.padding = static_cast<Axis::Padding>(mode);
    axis.before = mode == Axis::kSameUpper ? total / 2 : total - total / 2;
    axis.after = total - axis.before;
  }
  return axes;
}

bool fits_same(const Axes& axes) { return std::ranges::all_of(axes, &Axis::fits_same); }

Term padded(Term x, int first, const Axes& axes, double value) {
  Emitter& e = x.emitter();
  const auto is_padded = [](const Axis& axis) {
    return axis.padding != Axis::kGiven || axis.before + axis.after > 0;
  };
  if (std::ranges::none_of(axes, is_padded)) return x;
  Values rows(rank_of(x), e.integers({0, 0}));
  Shape kept = x->shape();
  for (int i = 0; i < std::ssize(axes); ++i) {
    const auto [before, after] = axes[i].pads(x.size(first + i));
    rows[first + i] = e.stack({before, after});
    kept[first + i] = Dim::unknown();
  }
  return known_as(x.like(value == 0 ? e.emit("PAD", {x, e.stack(rows)})
                                    : e.emit("PADV2", {x, e.stack(rows), x.like(value)})),
                  kept);
}

WindowPlaces::WindowPlaces(Term sizes, Term taps, const Axes& axes) : sizes(sizes) {
  const int rank = static_cast<int>(axes.size());
  for (int i = 0; i < rank; ++i) {
    const auto [before, after] = axes[i].pads(sizes.at(i));
    const Term extent = (taps.at(i) - 1) * axes[i].dilation + 1;
    counts.push_back(((sizes.at(i) + before + after - extent) / axes[i].stride + 1).unsqueeze(0));
  }
  // The coordinate along one axis of each position in a box.
  const auto coordinate = [](Term box, int axis) {
    const auto volume = [&](int first) {
      return box.slice(0, first).reduce("REDUCE_PROD", {0}, false);
    };
    return volume(0).range() / volume(axis + 1) % box.at(axis);
  };
  const Term windows = sizes.like(sizes.emitter().join(counts));
  for (int i = 0; i < rank; ++i) {
    coordinates.push_back(
        (coordinate(taps, i) * axes[i].dilation).unsqueeze(1) +
        (coordinate(windows, i) * axes[i].stride - axes[i].pads(sizes.at(i)).first));
  }
}

Term WindowPlaces::pixels(bool is_column_major) const {
  const int rank = static_cast<int>(coordinates.size());
  Term pixel = sizes.like(0), is_inside = sizes.like(sizes.emitter().scalar(1, DType::kBool));
  for (int i = 0; i < rank; ++i) {
    const int axis = is_column_major ? rank - 1 - i : i;
    pixel = pixel * sizes.at(axis) + coordinates[axis];
    is_inside = is_inside & (coordinates[axis] >= 0) & (coordinates[axis] < sizes.at(axis));
  }
  return pixel.where(is_inside, -1);
}

Term patches(Term x, const WindowPlaces& places, Term outside) {
  Emitter& e = x.emitter();
  const Term flat = x.reshape_to({x.sizes(0, 2), e.product_of_sizes(x, 2, rank_of(x))});
  Value* one_ahead = e.constant(Tensor::of<int32_t>({3, 2}, {0, 0, 0, 0, 1, 0}));
  return x.like(e.emit("PADV2", {flat, one_ahead, outside})).gather(places.pixels() + 1, 2);
}

}  // namespace oned::onnx
