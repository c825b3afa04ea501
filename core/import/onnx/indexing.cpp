#include <algorithm>
#include <utility>

#include "core/import/common/formulas.h"
#include "core/import/onnx/call.h"
#include "core/import/onnx/formulas.h"

namespace oned::onnx {
namespace {

Values gather(Call& c, Emitter& /*e*/) {
  const int axis = c.axis(c[0], 0);
  return {c[0].gather(from_the_start(c[1], c[0].size(axis)), axis)};
}

Values gather_along(Call& c, Emitter& /*e*/) {
  return {gather_elements(c[0], c[1], c.axis(c[0], 0))};
}

Values gather_nd(Call& c, Emitter& e) {
  const int shared = normalize_axis(c.integer("batch_dims", 0), rank_of(c[1])),
            last = rank_of(c[1]) - 1;
  Values coordinates;
  for (int axis = 0; axis < shared; ++axis)
    coordinates.push_back(positions(c[1], axis)
                              .as(c[1]->dtype())
                              .broadcast_to({c[1].sizes(0, last), e.integers({1})}));
  coordinates.push_back(
      from_the_start(c[1], c[0].sizes(shared, shared + static_cast<int>(size_of(c[1], -1)))));
  return {c[0].with("GATHER_ND",
                    known_as(c[1].like(e.join(coordinates, last)),
                             c[1]->shape().first(last) + Shape{shared + size_of(c[1], -1)}))};
}

/// The given axes, or the first `count`.
Term axes_of(Call& c, size_t input, int64_t count) {
  return c.vector("axes", input).value_or(c[0].sizes().like(count).range());
}

Term filled(Term x, int64_t value) {
  return x.like(x.emitter().integers(Dims::filled(rank_of(x), value)));
}

/// Backwards from before the first element, ONNX still takes that one.
Term first_index(Term start, Term step, Term length) {
  const auto is_positive = [](int64_t number) { return number > 0; };
  if (step->is_constant() && std::ranges::all_of(to_int64(step->view()), is_positive)) return start;
  return start.at_least(-length).where(step < 0, start);
}

Values slice(Call& c, Emitter& e) {
  const Term x = c[0];
  const std::optional<Term> starts = c.vector("starts", 1), ends = c.vector("ends", 2);
  require(starts && ends, "its starts or ends are missing");
  const Term axes = axes_of(c, 3, size_of(*starts, 0));
  const Term steps = c.vector("steps", 4).value_or(axes.like(1).broadcast_to({axes.sizes()}));
  if (!axes->is_constant()) {
    const Term all_steps = placed(steps, axes, filled(x, 1));
    return {e.emit("STRIDED_SLICE",
                   {x, first_index(placed(*starts, axes, filled(x, 0)), all_steps, x.sizes()),
                    placed(*ends, axes, filled(x, INT32_MAX)), all_steps})};
  }

  // Of a tensor of unknown rank, the axes after the last that is named stay whole.
  const Dims listed = to_dims(axes->view());
  const bool has_rank = x->shape().has_rank() || listed.empty() || std::ranges::min(listed) < 0;
  const int rank = has_rank ? rank_of(x) : normalize_axis(std::ranges::max(listed), kMaxRank) + 1;
  Values begin(rank, e.integers({0})), end = begin, strides(rank, e.integers({1}));
  int whole = (1 << rank) - 1;
  for (int i = 0; i < listed.size(); ++i) {
    const int axis = normalize_axis(listed[i], rank);
    strides[axis] = steps.slice(0, i, i + 1);
    begin[axis] =
        first_index(starts->slice(0, i, i + 1), x.like(strides[axis]), x.sizes(axis, axis + 1));
    end[axis] = ends->slice(0, i, i + 1);
    whole &= ~(1 << axis);
  }
  Value* y = e.emit("STRIDED_SLICE", {x, e.join(begin), e.join(end), e.join(strides)},
                    {{"begin_mask", whole}, {"end_mask", whole}});
  Shape kept = x->shape();
  for (int axis = 0; axis < kept.rank(); ++axis)
    kept[axis] = (whole >> axis & 1) != 0 ? kept[axis] : Dim::unknown();
  return {known_as(x.like(y), kept)};
}

Values split(Call& c, Emitter& e) {
  const Term x = c[0];
  const int axis = c.axis(x, 0);
  const auto parts = static_cast<int64_t>(c.output_count());
  c.only("num_outputs", parts);
  std::optional<Term> sizes = c.vector("split", 1);
  if (!sizes) {
    // Only the last may be smaller.
    const Term length = x.size(axis), most = (length + (parts - 1)) / parts;
    sizes = (length - most.like(parts).range() * most).at_most(most);
  }
  if (x->producer() && x->producer()->op.name() == "DEQUANTIZE" && (*sizes)->is_constant()) {
    // Slices have one output each, which lets them stay on integers.
    Values slices;
    int64_t end = 0;
    for (const int64_t size : to_int64((*sizes)->view())) {
      slices.push_back(x.slice(axis, end, end + size));
      end += size;
    }
    return slices;
  }
  Shape part = x->shape();
  if (part.has_rank()) part[axis] = Dim::unknown();
  const Values pieces =
      e.emit_many("SPLIT_V", {x, *sizes, e.scalar(axis, DType::kInt32)}, {{"num_splits", parts}},
                  std::vector<TensorType>(parts, {x->dtype(), Shape::unranked()}));
  for (Value* piece : pieces) known_as(x.like(piece), part);
  return pieces;
}

bool may_hold(Term numbers, std::string_view comparison) {
  const Term any = numbers.with(comparison, 0).reduce("REDUCE_ANY", {0});
  return !any->is_constant() || integer_at(any->view(), 0) != 0;
}

/// Both amounts have an entry for each axis. A negative one crops.
Term cropped(Term x, Term before, Term after) {
  if (!may_hold(before.at_most(after), "LESS")) return x;
  return x.like(x.emitter().emit(
      "STRIDED_SLICE",
      {x, (-before).at_least(0), after.where(after < 0, INT32_MAX), filled(x, 1)}));
}

Term table_of(Term before, Term after) {
  return before.like(before.emitter().stack({before, after}, 1)).at_least(0);
}

Values pad(Call& c, Emitter& e) {
  const std::optional<Term> amounts = c.vector(c.opset < 2 ? "paddings" : "pads", 1);
  require(amounts.has_value(), "its pads are missing");
  const int64_t count = size_of(*amounts, 0) / 2;
  Term x = c.optional(3) ? c[0] : Term(e, e.with_rank(c[0], normalize_axis(count, kMaxRank + 1)));
  const Term axes = axes_of(c, 3, count);
  const Term before = placed(amounts->slice(0, 0, count), axes, filled(x, 0)),
             after = placed(amounts->slice(0, count), axes, filled(x, 0));
  const Term table = table_of(before, after),
             value = c.optional(2) ? c[2].scalar() : x.like(c.real("value", 0));
  enum Mode { kConstant, kReflect, kEdge, kWrap };
  const int mode = c.choice("mode", {"constant", "reflect", "edge", "wrap"});

  if (mode == kConstant) {
    const bool is_zero = value->is_constant() && number_at(value->view(), 0) == 0;
    return {cropped(is_zero ? x.with("PAD", table) : x.like(e.emit("PADV2", {x, table, value})),
                    before, after)};
  }
  x = cropped(x, before, after);
  if (mode == kReflect) return {x.with("MIRROR_PAD", table)};
  for (int axis = 0; axis < rank_of(x); ++axis) {
    const Term both = table.at(axis), length = x.size(axis);
    if (!may_hold(both, "GREATER")) continue;
    const Term sources = (both.reduce("SUM", {0}, false) + length).range() - both.at(0);
    x = x.gather(mode == kWrap ? sources % length : sources.at_least(0).at_most(length - 1), axis);
  }
  return {x};
}

Values center_crop_pad(Call& c, Emitter& /*e*/) {
  const Term x = c[0], axes = c.vector("axes", 2).value_or(x.sizes().like(rank_of(x)).range());
  const Term growth = placed(c[1].as(DType::kInt32), axes, x.sizes()) - x.sizes(),
             before = growth / 2;
  return {cropped(x, before, growth - before).with("PAD", table_of(before, growth - before))};
}

Values triangle(Call& c, Emitter& e) {
  const Term x = c[0];
  require(rank_of(x) >= 2, "the input is no matrix");
  const Term diagonal = c.optional(1) ? c[1].scalar() : x.like(e.scalar(0, DType::kInt64));
  const Term above = (positions(x, -1) - positions(x, -2)).as(diagonal->dtype());
  return {x.where(c.integer("upper", 1) != 0 ? above >= diagonal : above <= diagonal, 0)};
}

Values non_zero(Call& c, Emitter& /*e*/) { return {c[0].then("WHERE").transpose({1, 0})}; }

/// The input and the axis. Without an axis, the input as a vector.
std::pair<Term, int> lined_up(Call& c) {
  if (c.attribute("axis") == nullptr) return {c[0].reshape({-1}), 0};
  return {c[0], c.axis(c[0], 0)};
}

Values compress(Call& c, Emitter& /*e*/) {
  const auto [x, axis] = lined_up(c);
  return {x.gather(c[1].then("WHERE").squeeze(1), axis)};
}

Values unique(Call& c, Emitter& e) {
  const auto [x, axis] = lined_up(c);
  const Term first = x.like(layers::move_axis(e, x, axis, 0)),
             rows = first.reshape_to({first.sizes(0, 1), e.product_of_sizes(first, 1, rank_of(x))});
  Values results = e.emit_many("OnedUniqueRows", {rows}, {{"sorted", c.integer("sorted", 1)}},
                               std::vector<TensorType>(3, {DType::kInt64, Shape::unranked()}));
  results.insert(results.begin(), x.gather(results[0], axis));
  return results;
}

Values one_hot(Call& c, Emitter& e) {
  const Term depth = c[1].scalar().as(DType::kInt32),
             indices = from_the_start(c[0].as(DType::kInt64), depth);
  c.float_type = c.declared(2);
  return e.emit_many("ONE_HOT", {indices, depth, c[2].at(1), c[2].at(0)},
                     {{"axis", normalize_axis(c.integer("axis", -1), rank_of(indices) + 1)}},
                     {{c[2]->dtype(), Shape::unranked()}});
}

Values reverse_sequence(Call& c, Emitter& /*e*/) {
  return {c[0].with(
      "REVERSE_SEQUENCE", c[1],
      {{"seq_dim", c.integer("time_axis", 0)}, {"batch_dim", c.integer("batch_axis", 1)}})};
}

Values top_k(Call& c, Emitter& e) {
  const int axis = c.axis(c[0], -1);
  const DType type = c[0]->dtype();
  const bool wants_least = c.integer("largest", 1) == 0;
  c.pass_over("sorted");
  const auto oriented = [&](Term x) {
    if (!wants_least) return x;
    return is_float(type) ? -x : x.with("BITWISE_XOR", e.cast(e.scalar(-1, DType::kInt64), type));
  };
  Value* k =
      c.opset < 10 ? e.scalar(c.integer("k"), DType::kInt32) : c[1].as(DType::kInt32).scalar();
  const Values top = e.emit_many("TOPK_V2", {oriented(c[0].swap_axes(axis, -1)), k}, {},
                                 {{type, Shape::unranked()}, {DType::kInt32, Shape::unranked()}});
  return {oriented({e, top[0]}).swap_axes(axis, -1),
          Term(e, top[1]).as(DType::kInt64).swap_axes(axis, -1)};
}

constexpr Lowering kLowerings[] = {
    {"CenterCropPad", center_crop_pad},
    {"Compress", compress},
    {"Gather", gather},
    {"GatherElements", gather_along},
    {"GatherND", gather_nd},
    {"NonZero", non_zero},
    {"OneHot", one_hot},
    {"Pad", pad, "a reflection is shorter than its axis"},
    {"ReverseSequence", reverse_sequence},
    {"Slice", slice},
    {"Split", split},
    {"TopK", top_k},
    {"Trilu", triangle},
    {"Unique", unique, "`OnedUniqueRows`"},
};

}  // namespace

std::span<const Lowering> indexing_lowerings() { return kLowerings; }

}  // namespace oned::onnx
