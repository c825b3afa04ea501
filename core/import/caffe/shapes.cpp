#include "core/import/caffe/call.h"

namespace oned::caffe {

Value* shuffle_channels(Emitter& e, Value* x, int axis, int64_t groups) {
  const int64_t channels = size_of(x, axis);
  require(groups > 0 && channels % groups == 0, channels, " channels do not make ", groups,
          " groups");
  x = split_axis(e, x, axis, e.integers({groups, channels / groups}));
  return merge_axes(e, e.swap_axes(x, axis, axis + 1), axis, axis + 2);
}

Value* reshape_axes(Emitter& e, Value* x, int first, int end, const Dims& sizes) {
  Values parts;
  for (int axis = 0; axis < first; ++axis) parts.push_back(e.sizes(x, axis, axis + 1));
  for (int i = 0; i < sizes.size(); ++i) {
    require(sizes[i] != 0 || first + i < rank_of(x), "shape ", sizes, " copies an axis that ",
            x->shape(), " lacks");
    parts.push_back(sizes[i] != 0 ? e.integers({sizes[i]}) : e.sizes(x, first + i, first + i + 1));
  }
  for (int axis = end; axis < rank_of(x); ++axis) parts.push_back(e.sizes(x, axis, axis + 1));
  Value* y = e.reshape(x, parts.empty() ? e.integers({}) : e.join(parts));

  // With only the batch unknown, the size that takes the rest is known all the same.
  const auto rest = static_cast<int>(first + (std::ranges::find(sizes, -1) - sizes.begin()));
  if (rest == 0 || rest == first + sizes.size() || !y->shape()[0].same_as(x->shape()[0])) return y;
  const Dim all = x->shape().from(1).elements(),
            others = (y->shape().first(rest).from(1) + y->shape().from(rest + 1)).elements();
  if (y->shape()[rest].is_known() || !all.is_known() || others.value_or(0) == 0) return y;
  parts[rest] = e.integers({all.value() / others.value()});
  return e.reshape(x, e.join(parts));
}

namespace {

/// Older files call it `old_name`.
int axis_in(Call& c, const Message& p, const std::string& old_name) {
  return c.axis(p.integer(p.has(old_name) ? old_name : "axis"));
}

Values slice(Call& c) {
  const Message p = c["slice_param"];
  const int axis = axis_in(c, p, "slice_dim");
  const auto count = std::ssize(c.layer.tops);
  const int64_t length = size_of(c.in(), axis);
  std::vector<int64_t> ends = p.integers("slice_point");
  require(ends.empty() ? length % count == 0 : std::ssize(ends) == count - 1, "an axis of ", length,
          " with ", ends.size(), " slice points does not make ", count, " tops");
  while (std::ssize(ends) < count) ends.push_back(length * (std::ssize(ends) + 1) / count);
  Values parts;
  int64_t begin = 0;
  for (const int64_t end : ends) {
    require(begin < end && end <= length, "its slice points must rise, and lie inside an axis of ",
            length);
    parts.push_back(c.e.slice(c.in(), axis, begin, end));
    begin = end;
  }
  return parts;
}

Values reshape(Call& c) {
  const Message p = c["reshape_param"];
  const int rank = rank_of(c.in()), first = normalize_axis(p.integer("axis"), rank + 1);
  const int64_t end = p.integer("num_axes") == -1 ? rank : first + p.integer("num_axes");
  require(first <= end && end <= rank, "num_axes = ", p.integer("num_axes"), " does not fit shape ",
          c.in()->shape());
  const std::vector<int64_t> sizes = p["shape"].integers("dim");
  return {reshape_axes(c.e, c.in(), first, static_cast<int>(end), {sizes.begin(), sizes.end()})};
}

Values flatten(Call& c) {
  // The old form has no parameters.
  const bool has_axes = c.layer.settings.has("flatten_param");
  const int first = c.axis(has_axes ? c["flatten_param"].integer("axis") : 1);
  const int last = c.axis(has_axes ? c["flatten_param"].integer("end_axis") : -1);
  require(first <= last, "its end_axis lies before its axis");
  return {merge_axes(c.e, c.in(), first, last + 1)};
}

Values crop(Call& c) {
  Value* x = c.in();
  const int first = c.axis(c["crop_param"].integer("axis")), rank = rank_of(x);
  const std::vector<int64_t> offsets = c["crop_param"].integers("offset");
  require(rank_of(c.in(1)) == rank && (offsets.size() <= 1 || std::ssize(offsets) == rank - first),
          "its bottoms or offsets do not fit each other");
  Dims begins = Dims::filled(rank, 0);
  for (int axis = first; axis < rank && !offsets.empty(); ++axis)
    begins[axis] = offsets[(axis - first) % offsets.size()];
  Value* sizes = c.e.sizes(c.in(1), first);
  Value* y = c.e.emit("SLICE", {x, c.e.integers(begins), pad(c.e, sizes, {first}, {0}, -1)});
  y->type.shape = unify(y->shape(), x->shape().first(first) + c.in(1)->shape().from(first));
  return {y};
}

Values tile(Call& c) {
  Dims multiples = Dims::filled(rank_of(c.in()), 1);
  multiples[c.axis(c["tile_param"].integer("axis"))] = c["tile_param"].integer("tiles");
  require(multiples.product() > 0, "it needs a positive number of tiles");
  return {c.e.emit("TILE", {c.in(), c.e.integers(multiples)})};
}

Values permute(Call& c) {
  const std::vector<int64_t> first = c["permute_param"].integers("order");
  Dims order(first.begin(), first.end());
  for (int axis = 0; axis < rank_of(c.in()); ++axis) {
    if (std::ranges::count(first, axis) == 0) order.push_back(axis);
  }
  return {c.e.transpose(c.in(), order)};
}

Values copies(Call& c) { return Values(c.layer.tops.size(), c.in()); }

constexpr Lowering kLowerings[] = {
    {"Concat",
     [](Call& c) -> Values {
       return {c.e.join(c.inputs, axis_in(c, c["concat_param"], "concat_dim"))};
     }},
    {"Crop", crop},
    {"Dropout", copies},
    {"Flatten", flatten},
    {"Permute", permute, "SSD's"},
    {"Reshape", reshape},
    {"ShuffleChannel",
     [](Call& c) -> Values {
       return {
           shuffle_channels(c.e, c.in(), c.axis(1), c["shuffle_channel_param"].integer("group"))};
     },
     "a fork's; from a .prototxt"},
    {"Silence", copies},
    {"Slice", slice},
    {"Split", copies},
    {"Tile", tile},
};

}  // namespace

std::span<const Lowering> shape_layers() { return kLowerings; }

}  // namespace oned::caffe
