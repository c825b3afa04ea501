#include "core/ops/cost.h"

#include "core/ops/batch_matmul.h"
#include "core/ops/convolution.h"
#include "core/ops/convolution_3d.h"
#include "core/ops/fully_connected.h"
#include "core/ops/lstm.h"
#include "core/ops/rnn.h"
#include "core/ops/svdf.h"
#include "core/ops/transposed_convolution.h"

namespace oned {
namespace {

template <class... Ops>
bool is_any(const Node& node) {
  return (node.as<Ops>() || ...);
}

/// The number of vectors along the last axis.
Dim rows_of(const Value* value) {
  return value->shape().first(value->shape().rank() - 1).elements();
}

/// Each weight of a recurrent layer serves once per step.
Dim recurrent_weights(const Node& node) {
  Dim count = 0;
  for (const Value* input : node.inputs().subspan(1)) {
    if (input && input->data && input->shape().rank() == 2)
      count = count + input->shape().elements();
  }
  return count;
}

}  // namespace

Dim multiply_adds(const Node& node) {
  const bool slides = is_any<Conv2D, DepthwiseConv2D, Conv3D, FullyConnected>(node);
  const bool scatters = is_any<TransposeConv, Conv3DTranspose>(node);
  const bool recurs =
      is_any<Rnn, SequenceRnn, BidirectionalRnn, Gru, Svdf, Lstm, SequenceLstm, BidirectionalLstm>(
          node);
  if (!slides && !scatters && !recurs &&
      !is_any<BatchMatMul, BatchMatMulV2, Convolution2DTransposeBias>(node)) {
    return 0;
  }
  for (const Value* input : node.inputs()) {
    if (input && !input->shape().has_rank()) return Dim::unknown();
  }
  if (node.output()->shape().rank() == 0) return Dim::unknown();
  if (recurs) return rows_of(node.input(0)) * recurrent_weights(node);
  const Dim weights = node.input(1)->shape().elements();
  if (slides) return rows_of(node.output()) * weights;
  if (scatters) return rows_of(node.input(TransposeConv::kInput)) * weights;
  if (node.as<Convolution2DTransposeBias>()) return rows_of(node.input(0)) * weights;
  const auto* builtin = node.as<BatchMatMul>();
  const bool adjoint = builtin ? builtin->adjoint_lhs : node.as<BatchMatMulV2>()->adj_x;
  const Shape& lhs = node.input(0)->shape();
  return node.output()->shape().elements() * lhs[lhs.rank() - (adjoint ? 2 : 1)];
}

}  // namespace oned
