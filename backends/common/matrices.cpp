#include "backends/common/matrices.h"

#include "core/ops/batch_matmul.h"
#include "core/ops/fully_connected.h"
#include "core/ops/strided_offset.h"

namespace oned {

std::optional<Matrices> matrices_of(const Node& node) {
  const Dims a = node.input(0)->shape().dims(), b = node.input(1)->shape().dims();
  if (const auto* op = node.as<FullyConnected>()) {
    if (op->weights_format != FullyConnected::kRowMajor) return std::nullopt;
    return Matrices{a.product() / b[1], b[1], b[0], false, true, op->activation, {{0, 0}}};
  }
  const BatchMatMul op =
      node.as<BatchMatMul>() ? *node.as<BatchMatMul>() : node.as<BatchMatMulV2>()->as_builtin();
  const Dims out = node.output()->shape().dims(), batches = out.first(out.size() - 2);
  Matrices m{out[batches.size()], a[a.size() - 1 - op.adjoint_lhs],
             out.back(),          op.adjoint_lhs,
             op.adjoint_rhs,      Activation::kNone};
  StridedOffset left = StridedOffset::broadcasting(a.first(a.size() - 2), batches);
  StridedOffset right = StridedOffset::broadcasting(b.first(b.size() - 2), batches);
  m.pairs.resize(batches.product());
  for (auto& pair : m.pairs) pair = {left.next(), right.next()};
  return m;
}

}  // namespace oned
