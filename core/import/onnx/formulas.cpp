#include "core/import/onnx/formulas.h"

#include <cmath>

#include "core/import/common/elementary.h"
#include "core/import/common/formulas.h"

namespace oned::onnx {

Term softplus(Term x) { return log1p((-x.then("ABS")).then("EXP")) + x.then("RELU"); }

Term scaled_elu(Term x, float alpha) { return x.like(layers::elu(x.emitter(), x, alpha)); }

Term hard_sigmoid(Term x, float alpha, float beta) {
  return (x * alpha + beta).then("RELU").at_most(1);
}

bool is_weights(const Value* value) {
  const Node* node = value->producer();
  return (node && node->op.name() == "DEQUANTIZE" ? node->input(0) : value)->is_constant();
}

Term product(Term a, Term b) {
  if (rank_of(b) == 1) return product(a, b.unsqueeze(-1)).squeeze(-1);
  if (rank_of(a) == 1) return product(a.unsqueeze(0), b).squeeze(-2);
  if (a->dtype() != DType::kFloat32) {
    require(!a->shape().back().conflicts_with(b->shape()[rank_of(b) - 2]), "shapes ", a->shape(),
            " and ", b->shape(), " cannot be multiplied");
    return (a.unsqueeze(-1) * b.unsqueeze(-3)).reduce("SUM", {-2}, false);
  }
  if (!is_weights(b) || rank_of(b) != 2 || b->shape()[0].is(0)) return a.with("BATCH_MATMUL", b);
  return a.like(a.emitter().emit("FULLY_CONNECTED", {a, b.transpose({1, 0}), nullptr},
                                 {{"keep_num_dims", int64_t{rank_of(a) > 2}}}));
}

Term from_the_start(Term indices, Term lengths) {
  const auto is_negative = [](int64_t index) { return index < 0; };
  if (indices->is_constant() && std::ranges::none_of(to_int64(indices->view()), is_negative))
    return indices;
  return (indices + lengths.as(indices->dtype())).where(indices < 0, indices);
}

Term along(Term vector, int axis, int rank) {
  for (int after = normalize_axis(axis, rank) + 1; after < rank; ++after)
    vector = vector.unsqueeze(-1);
  return vector;
}

Term positions(Term x, int axis) {
  return along(known_as(x.size(axis).range(), {x->shape()[normalize_axis(axis, rank_of(x))]}), axis,
               rank_of(x));
}

Term gather_elements(Term x, Term indices, int axis) {
  const int rank = rank_of(x);
  require(rank_of(indices) == rank, "the indices have another rank than the data");
  Values coordinates;
  for (int i = 0; i < rank; ++i) {
    coordinates.push_back(i == axis ? from_the_start(indices, x.size(axis)).as(DType::kInt32)
                                    : positions(indices, i).broadcast_to({indices.sizes()}));
  }
  return known_as(x.with("GATHER_ND", x.emitter().stack(coordinates, rank)), indices->shape());
}

Term placed(Term values, Term axes, Term defaults) {
  return known_as(replace_rows(defaults, from_the_start(axes, defaults.size(0)), values),
                  defaults->shape());
}

Term arg_max(Term x, int axis, std::string_view op) {
  return x.like(layers::place_of(x.emitter(), op, x, axis, DType::kInt64));
}

Term channels_last(Term x) { return x.like(layers::move_axis(x.emitter(), x, 1, -1)); }
Term channels_first(Term x) { return x.like(layers::move_axis(x.emitter(), x, -1, 1)); }

Term split_last_axis(Term x, int64_t parts) {
  require(parts > 0 && x->shape().back().value_or(0) % parts == 0, "the last axis of ", x->shape(),
          " cannot be cut into ", parts, " parts");
  const int last = rank_of(x) - 1;
  return x.reshape_to({x.sizes(0, last), x.emitter().integers({parts}), x.sizes(last) / parts});
}

Term merge_last_axes(Term x) {
  const int rank = rank_of(x);
  const Dim size = x->shape().from(rank - 2).elements();
  Emitter& e = x.emitter();
  return x.reshape_to({x.sizes(0, rank - 2), size.is_known()
                                                 ? e.integers({size.value()})
                                                 : e.product_of_sizes(x, rank - 2, rank)});
}

Term combine_rows(std::string_view op, Term rows, Term ids, Term count) {
  return rows.like(rows.emitter().emit(op, {rows, ids, count}));
}

Term replace_rows(Term x, Term ids, Term updates) {
  // Of several updates for one place, the last wins.
  const Term count = x.size(0);
  const Term sources =
      combine_rows("UNSORTED_SEGMENT_MAX", ids.size(0).range() + count, ids, count);
  return x.like(x.emitter().join({x, updates})).gather(sources.at_least(count.range()));
}

Term known_as(Term x, const Shape& shape) {
  x->type.shape = unify(x->shape(), shape);
  return x;
}

}  // namespace oned::onnx
