#include <algorithm>
#include <utility>

#include "core/import/onnx/call.h"

namespace oned::onnx {
namespace {

/// circle's indices do not count from the end. `lengths` broadcasts to them.
Value* from_the_start(Emitter& e, Value* indices, Value* lengths) {
  const auto is_negative = [](int64_t index) { return index < 0; };
  if (indices->is_constant() && std::ranges::none_of(to_int64(indices->view()), is_negative))
    return indices;
  Value* wrapped = e.emit("ADD", {indices, e.cast(lengths, indices->dtype())});
  return e.emit("SELECT_V2", {e.emit("LESS", {indices, e.number(0, indices)}), wrapped, indices});
}

Value* length_of(Emitter& e, Value* x, int axis) {
  return e.reshape(e.sizes(x, axis, axis + 1), Dims{});
}

/// 0, 1, ... along one axis of `x`, in a shape that broadcasts to it.
Value* positions(Emitter& e, Value* x, int axis) {
  Value* numbers = e.emit(
      "RANGE", {e.scalar(0, DType::kInt32), length_of(e, x, axis), e.scalar(1, DType::kInt32)});
  for (int after = axis + 1; after < rank_of(x); ++after) numbers = e.unsqueeze(numbers, -1);
  return numbers;
}

Values gather(Call& c, Emitter& e) {
  const int axis = c.axis(c.in(), 0);
  return {e.emit("GATHER", {c.in(), from_the_start(e, c.in(1), length_of(e, c.in(), axis))},
                 {{"axis", axis}})};
}

Values gather_elements(Call& c, Emitter& e) {
  Value *x = c.in(), *indices = c.in(1);
  const int axis = c.axis(x, 0), rank = rank_of(x);
  require(rank_of(indices) == rank, "the indices have another rank than the data");
  Values coordinates;
  for (int i = 0; i < rank; ++i) {
    coordinates.push_back(
        i == axis ? e.cast(from_the_start(e, indices, length_of(e, x, axis)), DType::kInt32)
                  : e.emit("BROADCAST_TO", {positions(e, indices, i), e.sizes(indices)}));
  }
  return {e.emit("GATHER_ND",
                 {x, e.emit("PACK", coordinates, {{"values_count", rank}, {"axis", rank}})})};
}

Value* coordinates_in(Emitter& e, Value* x, Value* indices) {
  return from_the_start(e, indices, e.sizes(x, 0, static_cast<int>(size_of(indices, -1))));
}

Values gather_nd(Call& c, Emitter& e) {
  c.only("batch_dims", 0);
  return {e.emit("GATHER_ND", {c.in(), coordinates_in(e, c.in(), c.in(1))})};
}

Values scatter_nd(Call& c, Emitter& e) {
  const std::string reduction = c.text("reduction", "none");
  require(reduction == "none" || reduction == "add", "attribute reduction = ", reduction,
          " is not supported");
  Value *x = c.in(), *indices = e.cast(coordinates_in(e, x, c.in(1)), DType::kInt32);
  const auto scattered = [&](Value* updates) {
    return e.emit_many("SCATTER_ND", {indices, updates, e.sizes(x)}, {},
                       {{updates->dtype(), Shape::unranked()}})[0];
  };
  if (reduction == "add") return {e.emit("ADD", {x, scattered(c.in(2))})};
  Value* hits = scattered(e.emit("BROADCAST_TO", {e.scalar(1, DType::kInt32), e.sizes(c.in(2))}));
  return {
      e.emit("SELECT_V2", {e.emit("GREATER", {hits, e.number(0, hits)}), scattered(c.in(2)), x})};
}

/// A slice's starts or ends as int32. Both ends of int64 stand for "all the way".
Value* bounds(Call& c, Emitter& e, const char* attribute, size_t input) {
  if (c.attribute(attribute) != nullptr || c.in(input)->is_constant())
    return e.integers(*c.list(attribute, input));
  Value* wide = c.in(input);
  const auto elements = e.elements_of(wide);
  const auto is_narrow = [](const Emitter::Element& element) {
    return std::in_range<int32_t>(element.number.value_or(0));
  };
  if (!elements || !std::ranges::all_of(*elements, is_narrow)) {
    wide = e.emit("MINIMUM", {e.emit("MAXIMUM", {wide, e.number(-INT32_MAX, wide)}),
                              e.number(INT32_MAX, wide)});
  }
  return e.cast(wide, DType::kInt32);
}

Values slice(Call& c, Emitter& e) {
  const int rank = rank_of(c.in());
  Value *starts = bounds(c, e, "starts", 1), *ends = bounds(c, e, "ends", 2);
  const int count = static_cast<int>(std::min<int64_t>(size_of(starts, 0), kMaxRank + 1));
  const Dims axes = c.list("axes", 3).value_or(axes_between(0, count));
  const Dims given_steps = c.constant(4).value_or(Dims::filled(count, 1));
  require(axes.size() == count && given_steps.size() == count, "its lists differ in length");

  Values begin(rank, e.integers({0})), end = begin;
  Dims steps = Dims::filled(rank, 1);
  int whole = (1 << rank) - 1;
  for (int i = 0; i < count; ++i) {
    const int axis = normalize_axis(axes[i], rank);
    begin[axis] = e.slice(starts, 0, i, i + 1);
    end[axis] = e.slice(ends, 0, i, i + 1);
    steps[axis] = given_steps[i];
    whole &= ~(1 << axis);
    // Backwards from before the first element, ONNX still takes that one.
    if (steps[axis] < 0)
      begin[axis] =
          e.emit("MAXIMUM", {begin[axis], e.emit("NEG", {e.sizes(c.in(), axis, axis + 1)})});
  }
  return {e.emit("STRIDED_SLICE", {c.in(), e.join(begin), e.join(end), e.integers(steps)},
                 {{"begin_mask", whole}, {"end_mask", whole}})};
}

Values split(Call& c, Emitter& e) {
  Value* x = c.in();
  const int axis = c.axis(x, 0);
  const auto parts = static_cast<int64_t>(c.output_count());
  c.only("num_outputs", parts);
  const std::vector<TensorType> types(parts, {x->dtype(), Shape::unranked()});
  std::vector<int64_t> sizes;
  if (const SourceAttribute* listed = c.attribute("split")) {
    sizes = listed->integers;
  } else if (c.optional(1) && c.in(1)->is_constant()) {
    sizes = to_int64(c.in(1)->view());
  } else if (c.optional(1)) {
    return e.emit_many("SPLIT_V", {x, c.in(1), e.scalar(axis, DType::kInt32)},
                       {{"num_splits", parts}}, types);
  } else if (!x->shape()[axis].is_known()) {
    require(c.opset < 18, "parts that may differ need a known size; --input_shapes may give it");
    return e.emit_many("SPLIT", {e.scalar(axis, DType::kInt32), x}, {{"num_splits", parts}}, types);
  } else {
    sizes.assign(parts, divide_up(size_of(x, axis), parts));
    sizes.back() = size_of(x, axis) - (parts - 1) * sizes[0];
  }
  // Slices have one output each, which is what the layout pass moves.
  Values pieces;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    require(0 <= size && size <= INT32_MAX, "a part cannot have size ", size);
    pieces.push_back(e.slice(x, axis, start, start + size));
    start += size;
  }
  require(!x->shape()[axis].conflicts_with(start), "its parts do not add up to ", x->shape()[axis]);
  return pieces;
}

Values pad(Call& c, Emitter& e) {
  Value* x = c.in();
  const int rank = rank_of(x);
  const std::string mode = c.text("mode", "constant");
  const Dims axes = c.constant(3).value_or(axes_between(0, rank));
  const SourceAttribute* listed = c.attribute(c.opset < 2 ? "paddings" : "pads");
  require(listed || c.in(1)->is_constant(), "input 1 must be constant integers");
  const std::vector<int64_t> amounts = listed ? listed->integers : to_int64(c.in(1)->view());
  require(std::ssize(amounts) == 2 * axes.size(), "it has ", amounts.size(), " pads for ",
          axes.size(), " axes");

  std::vector<int32_t> table(2 * rank);
  for (int i = 0; i < axes.size(); ++i) {
    const int axis = normalize_axis(axes[i], rank);
    const int64_t before = amounts[i], after = amounts[axes.size() + i];
    require(std::in_range<int32_t>(before) && std::in_range<int32_t>(after),
            "its pads are too large");
    if (before < 0 || after < 0)
      x = e.slice(x, axis, std::max<int64_t>(-before, 0), after < 0 ? after : INT32_MAX);
    table[2 * axis] = std::max<int64_t>(before, 0);
    table[2 * axis + 1] = std::max<int64_t>(after, 0);
    if ((mode != "edge" && mode != "wrap") || (before <= 0 && after <= 0)) continue;
    Value* length = length_of(e, x, axis);
    Value* end = e.emit("ADD", {length, e.number(table[2 * axis + 1], length)});
    Value* sources = e.emit("RANGE", {e.number(-table[2 * axis], end), end, e.number(1, end)});
    sources = mode == "wrap" ? e.emit("FLOOR_MOD", {sources, length})
                             : e.emit("MINIMUM", {e.emit("MAXIMUM", {sources, e.number(0, end)}),
                                                  e.emit("SUB", {length, e.number(1, end)})});
    x = e.emit("GATHER", {x, sources}, {{"axis", axis}});
  }
  Value* paddings = e.constant(Tensor::of({rank, 2}, table));
  Value* value = c.optional(2) ? e.reshape(c.in(2), Dims{}) : e.number(c.real("value", 0), x);
  if (mode == "edge" || mode == "wrap") return {x};
  if (mode == "reflect") return {e.emit("MIRROR_PAD", {x, paddings})};
  require(mode == "constant", "attribute mode = ", mode, " is not supported");
  const bool is_zero = value->is_constant() && number_at(value->view(), 0) == 0;
  return {is_zero ? e.emit("PAD", {x, paddings}) : e.emit("PADV2", {x, paddings, value})};
}

Values triangle(Call& c, Emitter& e) {
  Value* x = c.in();
  const int rank = rank_of(x);
  require(rank >= 2, "the input is no matrix");
  Value* columns = positions(e, x, rank - 1);
  Value* above = e.emit("SUB", {columns, positions(e, x, rank - 2)});
  Value* diagonal = c.optional(1) ? e.reshape(c.in(1), Dims{}) : e.scalar(0, DType::kInt64);
  Value* is_kept = e.emit(c.integer("upper", 1) != 0 ? "GREATER_EQUAL" : "LESS_EQUAL",
                          {e.cast(above, diagonal->dtype()), diagonal});
  return {e.emit("SELECT_V2", {is_kept, x, e.number(0, x)})};
}

Values non_zero(Call& c, Emitter& e) { return {e.transpose(e.emit("WHERE", {c.in()}), {1, 0})}; }

Values top_k(Call& c, Emitter& e) {
  const int axis = c.axis(c.in(), -1);
  const bool wants_least = c.integer("largest", 1) == 0;
  c.pass_over("sorted");
  require(!wants_least || is_float(c.in()->dtype()), "the least are only supported of floats");
  const auto oriented = [&](Value* x) { return wants_least ? e.emit("NEG", {x}) : x; };
  Value* k = c.opset < 10 ? e.scalar(c.integer("k"), DType::kInt32)
                          : e.reshape(e.cast(c.in(1), DType::kInt32), Dims{});
  const Values top =
      e.emit_many("TOPK_V2", {oriented(e.swap_axes(c.in(), axis, -1)), k}, {},
                  {{c.in()->dtype(), Shape::unranked()}, {DType::kInt32, Shape::unranked()}});
  return {e.swap_axes(oriented(top[0]), axis, -1),
          e.swap_axes(e.cast(top[1], DType::kInt64), axis, -1)};
}

constexpr Lowering kLowerings[] = {
    {"Gather", gather},
    {"GatherElements", gather_elements},
    {"GatherND", gather_nd, "no batch axes"},
    {"NonZero", non_zero},
    {"Pad", pad, "constant pads and axes"},
    {"ScatterND", scatter_nd, "reduction none or add"},
    {"Slice", slice, "constant axes and steps"},
    {"Split", split},
    {"TopK", top_k, "the least only of floats"},
    {"Trilu", triangle},
};

}  // namespace

std::span<const Lowering> indexing_lowerings() { return kLowerings; }

}  // namespace oned::onnx
