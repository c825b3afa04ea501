#include "core/passes/bcq_expansion.h"

#include "core/ops/fully_connected.h"
#include "core/ops/indexing.h"
#include "core/ops/movement.h"
#include "core/rewrite/rewriter.h"

namespace oned {

static Value* decoded(Rewriter& rw, const BcqMatrix& matrix) {
  std::vector<float> weights;
  for (int64_t y = 0; y < matrix.rows(); ++y) {
    const BcqMatrix::Row row = matrix.row(y);
    for (int64_t x = 0; x < matrix.columns(); ++x) weights.push_back(matrix.at(row, x));
  }
  return rw.constant(Tensor::of({matrix.rows(), matrix.columns()}, weights));
}

Outcome expand_bcq_product(Rewriter& rw, Op<BcqFullyConnected> layer) {
  const std::optional<BcqMatrix> weights = BcqMatrix::constant_in(layer.node());
  if (!weights) return kNoMatch;
  Value* exchange = rw.constant(Tensor::of_dims({1, 0}));
  Value* rows = rw.add(Transpose{}, {layer.input(), exchange});
  FullyConnected plain;
  plain.activation = layer->activation;
  return rw.replace(Transpose{},
                    {rw.add(plain, {rows, decoded(rw, *weights), layer.input(3)}), exchange});
}

Outcome expand_bcq_gather(Rewriter& rw, Op<BcqGather> gather) {
  const std::optional<BcqMatrix> table = BcqMatrix::constant_in(gather.node());
  if (!table) return kNoMatch;
  return rw.replace(Gather{gather->axis}, {decoded(rw, *table), gather.input(2)});
}

}  // namespace oned
