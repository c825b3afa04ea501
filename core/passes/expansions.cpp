// Operators are spelled out or recast for targets that lack them. None of this makes a model faster
// here.

#include <unordered_map>

#include "core/ir/builder.h"
#include "core/ir/model.h"
#include "core/ops/activation.h"
#include "core/ops/batch_matmul.h"
#include "core/ops/binary.h"
#include "core/ops/conversion.h"
#include "core/ops/convolution.h"
#include "core/ops/fully_connected.h"
#include "core/ops/reduction.h"
#include "core/ops/repetition.h"
#include "core/ops/unary.h"
#include "core/passes/families.h"
#include "core/passes/lstm_unrolling.h"
#include "core/passes/patterns.h"
#include "core/passes/permutations.h"

namespace oned {
namespace {

Outcome decompose_hardswish(Rewriter& rw, Op<HardSwish> swish) {
  if (!is_float32(swish.input())) return declined(kNotFloat);
  Value* gate = rw.add(Relu6{}, {rw.add(Add{}, {swish.input(), rw.scalar(3.F)})});
  return rw.replace(Mul{}, {rw.add(Mul{}, {swish.input(), gate}), rw.scalar(1.F / 6)});
}

Outcome decompose_softmax(Rewriter& rw, Op<Softmax> softmax) {
  Value* x = softmax.input();
  if (!is_float32(x)) return declined(kNotFloat);
  if (softmax->beta < 0) return declined("beta is negative");
  Value* last = rw.integers({-1});
  x = rw.add(Sub{}, {x, rw.add(ReduceMax{{true}}, {x, last})});
  if (softmax->beta != 1) x = rw.add(Mul{}, {x, rw.scalar(softmax->beta)});
  Value* weights = rw.add(Exp{}, {x});
  return rw.replace(Div{}, {weights, rw.add(Sum{{true}}, {weights, last})});
}

template <class Root>
Outcome expand_constant(Rewriter& rw, Op<Root> root) {
  const auto [x, constant] = computed_and_constant(root.node());
  const Shape& shape = root.output()->shape();
  if (!x || !is_float32(x) || constant->shape().same_as(shape)) return kNoMatch;
  if (!shape.is_static()) return declined("a size is unknown");
  std::vector<Value*> inputs = inputs_of(root.node());
  inputs[inputs[0] == x ? 1 : 0] = rw.add(BroadcastTo{}, {constant, rw.integers(shape.dims())});
  return rw.replace(*root, inputs);
}

Outcome sub_to_add(Rewriter& rw, Op<Sub> sub) {
  if (!sub.input(1)->is_constant()) return kNoMatch;
  if (!is_float32(sub.input(1))) return declined(kNotFloat);
  return rw.replace(Add{{{sub->activation}}}, {sub.input(0), rw.add(Neg{}, {sub.input(1)})});
}

Outcome batchnorm_to_depthwise(Rewriter& rw, Op<Add> add) {
  const BatchNorm norm = BatchNorm::ending_in(add);
  if (!norm.x || norm.x->shape().rank() != 4) return kNoMatch;
  if (const auto why = norm.obstacle(); !why.empty()) return declined(why);
  if (!norm.x->shape()[3].is_known()) return declined("the number of channels is unknown");
  const int64_t channels = norm.x->shape()[3].value();
  DepthwiseConv2D conv;
  conv.activation = add->activation;
  Value* weights = rw.reshape(spread(rw, norm.factor, channels), {1, 1, 1, channels});
  return rw.replace(conv, {norm.x, weights, spread(rw, norm.shift, channels)});
}

Outcome layer_to_product(Rewriter& rw, Op<FullyConnected> layer) {
  Value *x = layer.input(0), *weights = layer.input(1), *bias = layer.input(2);
  const Op<Dequantize> widened = producer<Dequantize>(weights);
  if (weights->data || (widened && widened.input()->data)) return kNoMatch;
  if (!is_float32(x) || !is_float32(weights) || (bias && !is_float32(bias)) ||
      layer->weights_format != FullyConnected::kRowMajor) {
    return declined(kNotFloat);
  }
  const int64_t depth = weights->shape().has_rank() ? weights->shape()[1].value_or(0) : 0;
  const int rank = x->shape().rank();
  if (layer->keep_num_dims ? rank < 2 : depth == 0) return declined("the rows are not known");

  if (!layer->keep_num_dims && !(rank == 2 && x->shape()[1].is(depth))) {
    x = rw.reshape(x, {-1, depth});
  }
  const Node* turned = pure_producer(weights);
  const bool is_turned = permutation_of(turned) == Dims{1, 0};
  Value* product =
      rw.add(BatchMatMul{false, !is_turned}, {x, is_turned ? turned->input(0) : weights});
  if (bias == nullptr) return rw.replace_with({activated(rw, product, layer->activation)});
  if (bias->shape().rank() != 1) bias = rw.reshape(bias, {-1});
  return rw.replace(Add{{{layer->activation}}}, {product, bias});
}

/// On the whole model, so that layers which share their weights go on sharing them.
int64_t shuffle_weights(Model& model) {
  constexpr int64_t kBlock = 16;
  int64_t layers = 0;
  for (Graph& graph : model.graphs) {
    std::unordered_map<const Value*, Value*> shuffled;
    for (Node* node : graph.node_list()) {
      const auto* layer = node->as<FullyConnected>();
      if (!layer || layer->weights_format != FullyConnected::kRowMajor) continue;
      const Value* weights = node->input(1);
      if (!is_float_constant(weights) || weights->shape()[0].value() % kBlock != 0) continue;
      Value*& twin = shuffled[weights];
      if (twin == nullptr) {
        const std::span<const float> rows = weights->data->as<float>();
        const int64_t depth = weights->shape()[1].value();
        std::vector<float> blocks(rows.size());
        for (int64_t i = 0; i < std::ssize(rows); ++i) {
          const int64_t row = i / depth;
          blocks[(row / kBlock * depth + i % depth) * kBlock + row % kBlock] = rows[i];
        }
        twin = Builder(graph).constant(Tensor::of(weights->shape().dims(), blocks), weights->name);
      }
      FullyConnected switched = *layer;
      switched.weights_format = FullyConnected::kShuffled16x1;
      node->op = switched;
      graph.set_use({node, 1}, twin);
      ++layers;
    }
  }
  return layers;
}

constexpr Pass kPasses[] = {
    pass<unroll_lstm>("unroll_unidirseqlstm").in(Phase::kFirst),
    pass<decompose_hardswish>("decompose_hardswish"),
    pass<decompose_softmax>("decompose_softmax"),
    pass<sub_to_add>("replace_sub_with_add").in(Phase::kLast),
    pass<layer_to_product>("replace_non_const_fc_with_batch_matmul"),
    pass<batchnorm_to_depthwise>("replace_cw_mul_add_with_depthwise_conv").in(Phase::kLast),
    pass<expand_constant<Add>, expand_constant<Sub>, expand_constant<Mul>, expand_constant<Div>>(
        "expand_broadcast_const")
        .in(Phase::kLast),
    model_pass("shuffle_weight_to_16x1float32", shuffle_weights).in(Phase::kLast),
};

}  // namespace

std::span<const Pass> expansion_passes() { return kPasses; }

}  // namespace oned
