#include "core/import/keras/call.h"

namespace oned::keras {
namespace {

// Operators between layers that move elements.

Values tensors(Call& c) {
  Values all;
  for (const Item& input : c.inputs()) all.push_back(input.value);
  return promoted(c.e, all);
}

/// An int32 vector, from a tensor or from a list that may hold some.
Value* vector_in(Call& c, const Item& item) {
  Value* vector = c.e.cast(c.operand(item), DType::kInt32);
  return rank_of(vector) == 0 ? c.e.unsqueeze(vector, 0) : vector;
}

int axis_in(const Item& axis, const Value* x) {
  return normalize_axis(axis.integer(0), rank_of(x));
}

/// NumPy's indexing by integers, slices, None and the ellipsis.
Values get_item(Call& c) {
  Emitter& e = c.e;
  const Item& key = c.argument(1, "key slice_spec");
  if (key.kind == Item::kTensor && rank_of(key.value) > 0 && is_integer(key.value->dtype()))
    return {e.emit("GATHER", {c.in(), key.value})};
  Values begins, ends, strides;
  int64_t open_begins = 0, open_ends = 0, ellipses = 0, new_axes = 0, dropped = 0;
  const auto bound = [&](const Item& item, int64_t otherwise) {
    Value* number =
        item.kind == Item::kTensor ? item.value : e.scalar(item.integer(otherwise), DType::kInt32);
    if (rank_of(number) != 0 || !is_integer(number->dtype())) key.refuse();
    return e.cast(number, DType::kInt32);
  };
  if (key.items.size() > kMaxRank) key.refuse();
  for (const Item& entry : key.kind == Item::kList ? std::span(key.items) : std::span(&key, 1)) {
    const int64_t bit = int64_t{1} << begins.size();
    const bool is_index = entry && entry.kind != Item::kDict;
    if (!entry) new_axes |= bit;
    if (is_index) dropped |= bit;
    if (entry["class_name"].text == "__ellipsis__") ellipses |= bit;
    if (entry.find("start") && !entry["start"]) open_begins |= bit;
    if (entry.find("stop") && !entry["stop"]) open_ends |= bit;
    begins.push_back(bound(is_index ? entry : entry["start"], 0));
    ends.push_back(is_index ? with(e, "ADD", begins.back(), 1) : bound(entry["stop"], 0));
    strides.push_back(bound(entry["step"], 1));
  }
  if (begins.empty()) return {c.in()};
  return {e.emit("STRIDED_SLICE", {c.in(), e.stack(begins), e.stack(ends), e.stack(strides)},
                 {{"begin_mask", open_begins},
                  {"end_mask", open_ends},
                  {"ellipsis_mask", ellipses},
                  {"new_axis_mask", new_axes},
                  {"shrink_axis_mask", dropped}})};
}

Values strided_slice(Call& c) {
  Attributes masks;
  for (const char* name :
       {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"})
    masks.push_back({name, c.get(name).integer(0)});
  Values inputs = {c.in(), vector_in(c, c.argument(1, "begin")),
                   vector_in(c, c.argument(2, "end"))};
  const Item& strides = c.argument(3, "strides");
  inputs.push_back(strides ? vector_in(c, strides)
                           : filled(c.e, 1, DType::kInt32, c.e.sizes(inputs[1])));
  return {c.e.emit("STRIDED_SLICE", inputs, masks)};
}

Values slice(Call& c) {
  return {c.e.emit("SLICE", {c.in(), vector_in(c, c.argument(1, "begin start_indices")),
                             vector_in(c, c.argument(2, "size shape"))})};
}

Values reshape(Call& c) {
  return {c.e.reshape(c.in(), vector_in(c, c.argument(1, "newshape shape")))};
}

Values shape_of(Call& c) {
  return {
      c.e.cast(c.e.sizes(c.in()), c.get("out_type") ? dtype_in(c.get("out_type")) : DType::kInt32)};
}

Values transpose(Call& c) {
  const Item& given = c.argument(1, "axes perm");
  const int rank = rank_of(c.in());
  Dims order;
  for (int axis = 0; axis < rank; ++axis)
    order.push_back(given ? normalize_axis(given.integers(rank, 0)[axis], rank) : rank - 1 - axis);
  return {c.e.transpose(c.in(), order)};
}

Values swap_axes(Call& c) {
  return {c.e.swap_axes(c.in(), axis_in(c.get("axis1"), c.in()), axis_in(c.get("axis2"), c.in()))};
}

Values move(Call& c) {
  const auto axis = [&](std::string_view name) {
    return static_cast<int>(c.get(name).integers(1, 0)[0]);
  };
  return {move_axis(c.e, c.in(), axis("source"), axis("destination"))};
}

Values expand_dims(Call& c) {
  Value* x = c.in();
  const Dims given = c.argument(1, "axis").integers();
  std::set<int> axes;
  for (const int64_t axis : given) axes.insert(normalize_axis(axis, rank_of(x) + given.size()));
  for (const int axis : axes) x = c.e.unsqueeze(x, axis);
  return {x};
}

Values squeeze(Call& c) {
  const Item& given = c.get("axis squeeze_dims");
  const Dims axes = given ? Call::axes(given, c.in()) : Dims();
  return {c.e.emit("SQUEEZE", {c.in()}, {{"squeeze_dims", std::vector(axes.begin(), axes.end())}})};
}

Values concatenate(Call& c) {
  const Values parts = tensors(c);
  return {c.e.join(parts, axis_in(c.argument(1, "axis"), parts[0]))};
}

Values stack(Call& c) {
  const Values parts = tensors(c);
  return {c.e.stack(parts, normalize_axis(c.get("axis").integer(0), rank_of(parts[0]) + 1))};
}

constexpr int64_t kMaxParts = 4096;

std::vector<TensorType> parts_of(const Value* x, size_t count) {
  return {count, {x->dtype(), Shape::unranked()}};
}

Values unstack(Call& c) {
  const int axis = axis_in(c.get("axis"), c.in());
  const int64_t count = c.get("num") ? c.get("num").integer() : size_of(c.in(), axis);
  require(0 < count && count <= kMaxParts, "it has ", count, " outputs, but from 1 to ", kMaxParts,
          " are supported");
  return c.e.emit_many("UNPACK", {c.in()}, {{"num", count}, {"axis", axis}},
                       parts_of(c.in(), count));
}

/// Into equal parts, or by a list: of the places for NumPy, and of the sizes for TensorFlow.
Values split(Call& c) {
  Value* x = c.in();
  const int axis = axis_in(c.get("axis"), x);
  const Item& parts = c.get("indices_or_sections num_or_size_splits");
  const int64_t count = parts.kind == Item::kList ? std::ssize(parts.items) : parts.integer();
  if (count < 1 || count > kMaxParts) parts.refuse();
  Value* along = c.e.scalar(axis, DType::kInt32);
  if (parts.kind != Item::kList)
    return c.e.emit_many("SPLIT", {along, x}, {{"num_splits", count}}, parts_of(x, count));
  if (!c.is_keras3())
    return c.e.emit_many("SPLIT_V", {x, vector_in(c, parts), along}, {{"num_splits", count}},
                         parts_of(x, count));
  Values pieces(count + 1);
  for (int64_t i = 0; i <= count; ++i)
    pieces[i] = c.e.slice(x, axis, i > 0 ? parts.at(i - 1).integer() : 0,
                          i < count ? parts.at(i).integer() : INT32_MAX);
  return pieces;
}

Values pad_values(Call& c) {
  Value* x = c.in();
  const Item& amounts = c.argument(1, "pad_width paddings");
  const int rank = rank_of(x);
  Dims before, after;
  std::vector<int32_t> table;
  for (int axis = 0; axis < rank; ++axis) {
    const bool is_nested = amounts.kind == Item::kList && amounts.at(0).kind == Item::kList;
    const Dims ends =
        (is_nested ? amounts.at(amounts.items.size() == 1 ? 0 : axis) : amounts).integers(2, 0);
    before.push_back(ends[0]);
    after.push_back(ends[1]);
    table.insert(table.end(), ends.begin(), ends.end());
  }
  std::string mode = c.get("mode").word("constant");
  for (char& letter : mode) letter = static_cast<char>(std::toupper(letter & 0xff));
  const double value = c.argument(2, "constant_values").real(0);
  if (mode == "CONSTANT") return {pad(c.e, x, before, after, value)};
  if (mode != "REFLECT" && mode != "SYMMETRIC") c.get("mode").refuse();
  return {
      c.e.emit("MIRROR_PAD", {x, c.e.constant(Tensor::of({rank, 2}, table))}, {{"mode", mode}})};
}

Values tile(Call& c) {
  Value *x = c.in(), *multiples = vector_in(c, c.argument(1, "repeats multiples"));
  while (rank_of(x) < size_of(multiples, 0)) x = c.e.unsqueeze(x, 0);
  return {c.e.emit("TILE", {x, pad(c.e, multiples, {rank_of(x) - size_of(multiples, 0)}, {0}, 1)})};
}

/// NumPy's functions flatten their operand where they are given no axis.
Value* flat_without(Call& c, const Item& axis) { return axis ? c.in() : c.e.reshape(c.in(), {-1}); }

Values repeat_elements(Call& c) {
  Value* x = flat_without(c, c.get("axis"));
  return {repeat(c.e, x, axis_in(c.get("axis"), x), c.get("repeats").integer())};
}

Values gather(Call& c) {
  const Item& axis = c.argument(2, "axis");
  Value *x = c.is_keras3() ? flat_without(c, axis) : c.in(),
        *indices = c.operand(c.argument(1, "indices"));
  const int64_t shared = c.get("batch_dims").integer(0);
  const int along = normalize_axis(axis.integer(shared), rank_of(x));
  if (c.is_keras3()) {
    // Negative ones count from the end.
    Value* length = c.e.cast(c.e.reshape(c.e.sizes(x, along, along + 1), Dims{}), indices->dtype());
    indices = c.e.emit(
        "SELECT_V2", {with(c.e, "LESS", indices, 0), c.e.emit("ADD", {indices, length}), indices});
  }
  return {c.e.emit("GATHER", {x, indices}, {{"axis", along}, {"batch_dims", shared}})};
}

Values flip(Call& c) {
  const Item& axes = c.argument(1, "axis");
  return {c.e.emit("REVERSE_V2", {c.in(), c.e.integers(axes ? Call::axes(axes, c.in())
                                                            : axes_between(0, rank_of(c.in())))})};
}

Values roll(Call& c) {
  Value* x = c.in();
  const Dims axes = c.get("axis").integers(), shifts = c.get("shift").integers(axes.size(), 0);
  for (int i = 0; i < axes.size(); ++i) {
    const int axis = normalize_axis(axes[i], rank_of(x));
    const int64_t cut = -shifts[i] % std::max<int64_t>(size_of(x, axis), 1);
    if (cut != 0) x = c.e.join({c.e.slice(x, axis, cut), c.e.slice(x, axis, 0, cut)}, axis);
  }
  return {x};
}

Values broadcast_to(Call& c) {
  Value* x = c.in();
  Item shape = c.argument(1, "shape");
  // None stands for a size that stays.
  int axis = rank_of(x) - static_cast<int>(shape.items.size());
  for (Item& size : shape.items) {
    if (!size && axis >= 0) size = Item::tensor(c.e.reshape(c.e.sizes(x, axis, axis + 1), Dims{}));
    ++axis;
  }
  return {c.e.emit("BROADCAST_TO", {x, vector_in(c, shape)})};
}

Values filled_like(Call& c, double number) {
  return {filled(c.e, number, c.get("dtype") ? dtype_in(c.get("dtype")) : c.in()->dtype(),
                 c.e.sizes(c.in()))};
}

Values one_hot(Call& c) {
  Emitter& e = c.e;
  const DType type = dtype_in(c.get("dtype"));
  const Values inputs = {
      e.cast(c.in(), DType::kInt32), e.scalar(c.get("num_classes depth").integer(), DType::kInt32),
      e.scalar(c.get("on_value").real(1), type), e.scalar(c.get("off_value").real(0), type)};
  return {e.emit("ONE_HOT", inputs, {{"axis", c.get("axis").integer(-1)}})};
}

constexpr Lowering kLowerings[] = {
    {.names = "get_item getitem",
     .lower = get_item,
     .limits = "by integers, slices, `None` and `...`, or by one tensor"},
    {"strided_slice", strided_slice},
    {"slice", slice},
    {"reshape", reshape},
    {"ravel", [](Call& c) -> Values { return {c.e.reshape(c.in(), {-1})}; }},
    {"shape", shape_of},
    {"transpose", transpose},
    {"swapaxes", swap_axes},
    {.names = "moveaxis", .lower = move, .limits = "one axis"},
    {"expand_dims", expand_dims},
    {"squeeze", squeeze},
    {"concatenate concat concat_v2", concatenate},
    {"stack", stack},
    {"unstack", unstack},
    {"split", split},
    {"pad", pad_values},
    {"tile", tile},
    {.names = "repeat", .lower = repeat_elements, .limits = "one count for all elements"},
    {"take gather gather_v2", gather},
    {"flip reverse", flip},
    {.names = "roll", .lower = roll, .limits = "along axes of known size"},
    {"broadcast_to", broadcast_to},
    {"ones_like", [](Call& c) { return filled_like(c, 1); }},
    {"zeros_like", [](Call& c) { return filled_like(c, 0); }},
    {"one_hot", one_hot},
};

}  // namespace

std::span<const Lowering> array_operators() { return kLowerings; }

}  // namespace oned::keras
