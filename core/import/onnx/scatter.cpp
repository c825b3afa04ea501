#include "core/import/onnx/call.h"
#include "core/import/onnx/formulas.h"

namespace oned::onnx {
namespace {

enum Reduction { kNone, kAdd, kMul, kMax, kMin, kMean };

Term reduced_rows(Term rows, Term ids, Term updates, int reduction) {
  constexpr std::string_view kOperators[] = {"", "SUM", "PROD", "MAX", "MIN", "SUM"};
  const DType type = rows->dtype();
  const auto wide = [&](Term x) { return is_integer(type) ? x.as(DType::kInt64) : x; };
  const auto combined = [&](Term all) {
    return combine_rows(concat("UNSORTED_SEGMENT_", kOperators[reduction]), all, ids, rows.size(0));
  };
  const Term old = wide(rows), news = combined(wide(updates));
  if (reduction == kAdd || reduction == kMul)
    return (reduction == kAdd ? old + news : old * news).as(type);
  const Term hits =
      combine_rows("UNSORTED_SEGMENT_SUM", ids * 0 + 1, ids, rows.size(0)).unsqueeze(1);
  if (reduction == kMean)
    return (old + news)
        .with(is_float(type) ? "DIV" : "FLOOR_DIV", (hits + 1).as(old->dtype()))
        .as(type);
  return (reduction == kMax ? old.at_least(news) : old.at_most(news)).where(hits > 0, old).as(type);
}

/// `coordinates` are along the first axes of `x`, and broadcast to the first axes of `updates`.
Term scattered(Term x, const Values& coordinates, Term updates, int reduction) {
  Emitter& e = x.emitter();
  const int indexed = static_cast<int>(coordinates.size());
  require(indexed <= rank_of(x) && rank_of(x) - indexed <= rank_of(updates),
          "its indices do not fit ", x->shape());
  Term ids = x.sizes().like(0);
  for (int axis = 0; axis < indexed; ++axis) {
    // An index outside its axis must not land in the next row. This fails for it.
    const Term length = x.size(axis);
    ids = ids * length + length.range().gather(from_the_start(x.like(coordinates[axis]), length));
  }
  ids = ids.broadcast_to({updates.sizes(0, rank_of(updates) - (rank_of(x) - indexed))});
  ids = ids.reshape_to({e.product_of_sizes(ids, 0, rank_of(ids))});
  Value* width = e.product_of_sizes(x, indexed, rank_of(x));
  const Term rows = x.reshape_to({e.product_of_sizes(x, 0, indexed), width}),
             news = updates.reshape_to({ids.sizes(), width});
  return (reduction == kNone ? replace_rows(rows, ids, news)
                             : reduced_rows(rows, ids, news, reduction))
      .reshape_to({x.sizes()});
}

int reduction_of(Call& c) {
  return c.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
}

Values scatter_nd(Call& c, Emitter& /*e*/) {
  Values coordinates;
  for (int64_t i = 0; i < std::min<int64_t>(size_of(c[1], -1), kMaxRank + 1); ++i)
    coordinates.push_back(c[1].at(i, -1));
  return {scattered(c[0], coordinates, c[2], reduction_of(c))};
}

Values scatter_elements(Call& c, Emitter& /*e*/) {
  Values coordinates;
  for (int axis = 0; axis < rank_of(c[0]); ++axis)
    coordinates.push_back(axis == c.axis(c[0], 0) ? c[1] : positions(c[1], axis));
  return {scattered(c[0], coordinates, c[2], reduction_of(c))};
}

Values scatter_into_cache(Call& c, Emitter& /*e*/) {
  const int axis = c.axis(c[0], -2);
  Values coordinates;
  for (int i = 0; i <= axis; ++i) coordinates.push_back(along(c[1].size(i).range(), i, axis + 1));
  Term places = c[0].like(coordinates.back());
  if (c.optional(2)) places = places + along(c[2].as(DType::kInt32), 0, axis + 1);
  coordinates.back() =
      c.choice("mode", {"linear", "circular"}) == 1 ? places % c[0].size(axis) : places;
  return {scattered(c[0], coordinates, c[1], kNone)};
}

constexpr Lowering kLowerings[] = {
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements, "no reduction of float64 or bool"},
    {"ScatterND", scatter_nd, "no reduction of float64 or bool"},
    {"TensorScatter", scatter_into_cache},
};

}  // namespace

std::span<const Lowering> scatter_lowerings() { return kLowerings; }

}  // namespace oned::onnx
