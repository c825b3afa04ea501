#include "core/import/tensorflow/call.h"

namespace oned::tensorflow {
namespace {

/// An index out of range fails the run, whatever the node asks for.
void require_default_policy(Call& c) {
  const std::string policy = c.text("bad_indices_policy", "");
  require(policy != "IGNORE", "bad_indices_policy ", policy, " is not supported");
}

Results gather(Call& c, Emitter& e) {
  const int64_t axis = c.count() > 2 ? c.constant_integer(2) : 0;
  return e.emit("GATHER", c.tensors(0, 2), {{"axis", axis}, c.same("batch_dims")});
}

Results gather_nd(Call& c, Emitter& e) {
  require_default_policy(c);
  return e.emit("GATHER_ND", c.tensors());
}

Term summed_into_zeros(Emitter& e, Value* indices, Value* updates, Value* sizes) {
  Value* sums = emit_typed(e, "SCATTER_ND", {narrowed(e, indices), updates, narrowed(e, sizes)}, {},
                           {updates->dtype()})[0];
  return known_as(e, sums, listed_shape(e, sizes));
}

Results scatter_nd(Call& c, Emitter& e) {
  require_default_policy(c);
  return summed_into_zeros(e, c.in(0), c.in(1), c.in(2));
}

Results scatter_into(Call& c, Emitter& e) {
  require_default_policy(c);
  const Term x(e, c.in());
  if (c.target.empty()) return with_slices(e, x, c.in(1), c.in(2));
  return x.with(c.target, summed_into_zeros(e, c.in(1), c.in(2), x.sizes()));
}

/// Of several parts with one index, the last wins.
Results stitch(Call& c, Emitter& e) {
  const int parts = c.count() / 2;
  Values places, rows;
  for (int i = 0; i < std::max(parts, 1); ++i) {
    const Term indices(e, c.in(i)), data(e, c.in(parts + i));
    places.push_back(indices.reshape({-1}));
    rows.push_back(data.reshape_to({e.sizes(places.back()), data.sizes(rank_of(indices))}));
  }
  const Term all(e, e.join(places));
  const Term length = (all.reduce("REDUCE_MAX", {0}) + 1).at_least(0);
  Value* zeros = filled(e, e.join({length, e.sizes(rows[0], 1)}), e.number(0, rows[0]));
  return with_slices(e, zeros, all.unsqueeze(1), e.join(rows));
}

Results sparse_to_dense(Call& c, Emitter& e) {
  return emit_typed(e, "SPARSE_TO_DENSE", c.tensors(), {}, {c.in(2)->dtype()});
}

Results one_hot(Call& c, Emitter& e) {
  return emit_typed(e, "ONE_HOT", c.tensors(), {c.same("axis", -1)}, {c.in(2)->dtype()});
}

Results unique(Call& c, Emitter& e) {
  const DType places = c.dtype("out_idx", DType::kInt32);
  return emit_typed(e, "UNIQUE", {c.in()}, {{"idx_out_type", static_cast<int64_t>(places)}},
                    {c.in()->dtype(), places});
}

Results difference(Call& c, Emitter& e) {
  const Term x(e, e.with_rank(c.in(), 1));
  const Term places =
      (x.unsqueeze(1) != c.in(1)).reduce("REDUCE_ALL", {1}, false).then("WHERE").squeeze(1);
  return Values{x.gather(places), places.as(c.dtype("out_idx", DType::kInt32))};
}

Results top_k(Call& c, Emitter& e) {
  c.attribute("sorted");  // Sorted serves either way.
  const Values best = emit_typed(e, "TOPK_V2", {c.in(), narrowed(e, c.in(1))}, {},
                                 {c.in()->dtype(), DType::kInt32});
  return Values{best[0], e.cast(best[1], c.dtype("index_type", DType::kInt32))};
}

Results segments(Call& c, Emitter& e) {
  Values inputs = {c.in()};
  for (Value* integers : c.tensors(1)) inputs.push_back(narrowed(e, integers));
  return e.emit(c.target, inputs);
}

/// Later versions of the diagonal operators have these inputs, and an alignment for several
/// diagonals.
void require_main_diagonal(Call& c, int input) {
  c.attribute("align");
  for (const int64_t offset : input < c.count() ? c.constant(input) : Dims())
    require(offset == 0, "only the main diagonal is supported");
}

Results make_diagonal(Call& c, Emitter& e) {
  require_main_diagonal(c, 1);
  const Term diagonal(e, c.in());
  if (c.count() == 1) return diagonal.then("MATRIX_DIAG");
  require(c.constant_integer(2) == -1 && c.constant_integer(3) == -1,
          "num_rows and num_cols are not supported");
  Value* sizes = e.join({diagonal.sizes(), diagonal.size(-1).unsqueeze(0)});
  return filled(e, sizes, c.in(4)).with("MATRIX_SET_DIAG", diagonal);
}

Results set_diagonal(Call& c, Emitter& e) {
  require_main_diagonal(c, 2);
  return e.emit("MATRIX_SET_DIAG", c.tensors(0, 2));
}

Results diagonal_part(Call& c, Emitter& e) {
  require_main_diagonal(c, 1);
  const Term x(e, c.in()), rows = x.size(-2), columns = x.size(-1);
  const int batch = rank_of(x) - 2;
  return x.reshape_to({x.sizes(0, batch), e.product_of_sizes(x, batch, batch + 2)})
      .gather(rows.at_most(columns).range() * (columns + 1), batch);
}

/// In builtins, so that every runtime has it. A negative limit is none.
Results band_part(Call& c, Emitter& e) {
  const Term x(e, c.in());
  const Term below = x.size(-2).range().unsqueeze(1) - x.size(-1).range().unsqueeze(0);
  const auto within = [&](Term distance, Term limit) { return (distance <= limit) | (limit < 0); };
  return known_as(
      e, x.where(within(below, narrowed(e, c.in(1))) & within(-below, narrowed(e, c.in(2))), 0),
      x->shape());
}

constexpr std::string_view kMain = "the main diagonal";

constexpr Lowering kLowerings[] = {
    {"DynamicStitch", stitch},
    {"Gather", gather},
    {"GatherNd", gather_nd},
    {"GatherV2", gather, "", "a constant axis"},
    {"ListDiff", difference},
    {"MatrixBandPart", band_part},
    {"MatrixDiag", make_diagonal},
    {"MatrixDiagPart", diagonal_part},
    {"MatrixDiagPartV3", diagonal_part, "", kMain},
    {"MatrixDiagV2", make_diagonal, "", kMain},
    {"MatrixDiagV3", make_diagonal, "", kMain},
    {"MatrixSetDiag", set_diagonal},
    {"MatrixSetDiagV2", set_diagonal, "", kMain},
    {"MatrixSetDiagV3", set_diagonal, "", kMain},
    {"OneHot", one_hot},
    {"ParallelDynamicStitch", stitch},
    {"ScatterNd", scatter_nd},
    {"SegmentSum", segments, "SEGMENT_SUM"},
    {"SparseToDense", sparse_to_dense},
    {"TensorScatterAdd", scatter_into, "ADD"},
    {"TensorScatterSub", scatter_into, "SUB"},
    {"TensorScatterUpdate", scatter_into},
    {"TopKV2", top_k},
    {"Unique", unique},
    {"UnsortedSegmentMax", segments, "UNSORTED_SEGMENT_MAX"},
    {"UnsortedSegmentMin", segments, "UNSORTED_SEGMENT_MIN"},
    {"UnsortedSegmentProd", segments, "UNSORTED_SEGMENT_PROD"},
    {"UnsortedSegmentSum", segments, "UNSORTED_SEGMENT_SUM"},
    {"Where", same_in_circle, "WHERE"},
    {"XlaDynamicUpdateSlice", same_in_circle, "DYNAMIC_UPDATE_SLICE"},
};

}  // namespace

/// Gathers from the old slices and the new ones. So any type will do, and the last update wins.
Term with_slices(Emitter& e, Value* x, Value* indices, Value* updates) {
  const int depth = rank_of(x) - (rank_of(updates) - (rank_of(indices) - 1));
  require(0 < depth && depth <= rank_of(x), "indices ", indices->shape(), " do not fit ",
          x->shape());
  const Term rows = narrowed(e, indices).reshape({-1, depth}), whole(e, x);
  Term places = rows.at(0, 1);
  for (int axis = 1; axis < depth; ++axis) places = places * whole.size(axis) + rows.at(axis, 1);
  const Term old(e, e.product_of_sizes(x, 0, depth));
  Value* both = e.join({whole.reshape_to({old, whole.sizes(depth)}),
                        whole.like(updates).reshape_to({places.sizes(), whole.sizes(depth)})});
  Value* newest =
      e.emit("UNSORTED_SEGMENT_MAX", {places.size(0).range() + old, places, old.scalar()});
  return Term(e, both).gather(old.scalar().range().at_least(newest)).reshape_to({whole.sizes()});
}

std::span<const Lowering> indexing_lowerings() { return kLowerings; }

}  // namespace oned::tensorflow
