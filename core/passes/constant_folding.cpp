// Operators whose inputs are all constants become their results.

#include <algorithm>
#include <unordered_set>

#include "core/ir/evaluation.h"
#include "core/ir/sparsity.h"
#include "core/ops/conversion.h"
#include "core/ops/convolution.h"
#include "core/ops/copying.h"
#include "core/ops/densify.h"
#include "core/ops/filling.h"
#include "core/ops/fully_connected.h"
#include "core/ops/indexing.h"
#include "core/ops/reshaping.h"
#include "core/ops/shape_queries.h"
#include "core/passes/families.h"
#include "core/passes/patterns.h"

namespace oned {
namespace {

/// About what the records of an operator and its operands take in a file.
constexpr int64_t kFreeGrowthBytes = 256;

/// The bytes of the results, less those of the constants that nothing else reads.
int64_t growth(const Node& node) {
  int64_t bytes = 0;
  for (const Value* output : node.outputs()) bytes += output->type.bytes();
  const auto is_ours = [&](const Use& use) { return use.node == &node; };
  for (const Value* input : std::unordered_set(node.inputs().begin(), node.inputs().end())) {
    if (!input || !input->data) continue;
    if (std::ranges::all_of(input->uses(), is_ours)) bytes -= input->data->size();
  }
  return bytes;
}

template <class T>
Outcome fold_operator(Rewriter& rw, Op<T> op) {
  return is_foldable(op.node()) ? rw.fold() : kNoMatch;
}

Outcome fold_without_growing(Rewriter& rw, Node& node) {
  if (!is_foldable(node)) return kNoMatch;
  if (growth(node) > kFreeGrowthBytes) return declined("the model would grow");
  return rw.fold();
}

/// dequantize(gather(table, i)) => gather(dequantize(table), i)
Outcome dequantize_table(Rewriter& rw, Op<Dequantize> dequantize) {
  const Op<Gather> gather = producer<Gather>(dequantize.input());
  if (!gather || !gather.input()->is_constant()) return kNoMatch;
  const TensorType& table = gather.input()->type;
  if (!gather.output()->has_one_use()) return declined(kSharedInside);
  if (table.quantization.is_per_channel() || !same_scale(table, gather.output()->type)) {
    return declined("the rows are on another scale than the table");
  }
  return rw.replace(*gather, {rw.add(Dequantize{}, {gather.input()}), gather.input(1)});
}

Outcome fold_densify(Rewriter& rw, Op<Densify> densify) {
  const Value* sparse = densify.input();
  if (!sparse->sparsity || !sparse->data) return fold_operator(rw, densify);
  return rw.replace_with({rw.constant({sparse->type, densified(*sparse)})});
}

/// Without indices, neither they nor the values need to be constants.
Outcome fold_empty_scatter(Rewriter& rw, Op<SparseToDense> scatter) {
  Value *shape = scatter.input(1), *filler = scatter.input(3);
  const Shape& indices = scatter.input(0)->shape();
  if (indices.rank() == 0 || !indices[0].is(0)) return kNoMatch;
  if (!shape->is_constant() || !filler->is_constant()) return kNoMatch;
  return rw.replace_with({rw.add(Fill{}, {shape, rw.reshape(filler, {})}, {like(filler)})});
}

constexpr Pass kPasses[] = {
    pass<fold_operator<AddV2>>("fold_add_v2"),
    pass<fold_operator<Cast>>("fold_cast"),
    pass<fold_densify>("fold_densify"),
    pass<fold_operator<Dequantize>, dequantize_table>("fold_dequantize"),
    pass<fold_operator<DepthwiseConv2D>>("fold_dwconv"),
    pass<fold_operator<FullyConnected>>("fold_fully_connected"),
    pass<fold_operator<Gather>>("fold_gather"),
    pass<fold_operator<Mul>>("fold_mul"),
    pass<fold_operator<Reshape>>("fold_reshape"),
    pass<fold_operator<ShapeOf>>("fold_shape"),
    pass<fold_operator<SparseToDense>, fold_empty_scatter>("fold_sparse_to_dense"),
    pass<fold_operator<Squeeze>>("fold_squeeze"),
    pass<fold_without_growing>("fold_constants"),
};

}  // namespace

std::span<const Pass> constant_folding_passes() { return kPasses; }

}  // namespace oned
