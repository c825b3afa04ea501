// Operators whose inputs are all constants become their results.

#include <algorithm>
#include <unordered_set>

#include "core/ir/evaluation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/conversion.h"
#include "core/ops/convolution.h"
#include "core/ops/fully_connected.h"
#include "core/ops/reshaping.h"
#include "core/passes/families.h"
#include "core/rewrite/rewriter.h"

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
    if (input && std::ranges::all_of(input->uses(), is_ours)) bytes -= input->data->size();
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

constexpr Pass kPasses[] = {
    pass<fold_operator<Dequantize>>("fold_dequantize", Selection::kByNameOnly),
    pass<fold_operator<DepthwiseConv2D>>("fold_dwconv", Selection::kByNameOnly),
    pass<fold_operator<FullyConnected>>("fold_fully_connected", Selection::kByNameOnly),
    pass<fold_operator<Mul>>("fold_mul", Selection::kByNameOnly),
    pass<fold_operator<Reshape>>("fold_reshape", Selection::kByNameOnly),
    pass<fold_operator<Squeeze>>("fold_squeeze", Selection::kByNameOnly),
    pass<fold_without_growing>("fold_constants"),
};

}  // namespace

std::span<const Pass> constant_folding_passes() { return kPasses; }

}  // namespace oned
