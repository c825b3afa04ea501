// Per-channel factors and shifts, such as a batch normalization's, move into the weights and bias
// of a layer: a convolution or a FULLY_CONNECTED.

#include "core/ops/convolution.h"
#include "core/ops/fully_connected.h"
#include "core/ops/movement.h"
#include "core/ops/transposed_convolution.h"
#include "core/ops/unary.h"
#include "core/passes/families.h"
#include "core/passes/patterns.h"

namespace oned {
namespace {

/// x * factor + shift. Either may be null.
struct FactorAndShift {
  Value* factor = nullptr;
  Value* shift = nullptr;
  /// Whether it is x / factor, or x - shift.
  bool is_inverse = false;
};

/// Why `layer` cannot absorb `terms`, which apply to `x`; empty if it can.
template <class Layer>
std::string_view obstacle(Op<Layer> layer, FactorAndShift terms, const Value* x) {
  const Value* bias = layer.input(Layer::kBias);
  if (!is_float_constant(layer.input(Layer::kWeights)))
    return "the weights are not float constants";
  if (bias && !is_float_constant(bias)) return "the bias is not a float constant";
  if constexpr (std::is_same_v<Layer, FullyConnected>) {
    if (layer->weights_format != 0) return "the weights are shuffled";
  }
  for (const Value* term : {terms.factor, terms.shift}) {
    if (term && !is_float_constant(term)) return "the constant is not float32";
    if (term && !is_per_channel(term, x)) return "the constant is not per channel";
  }
  if (terms.factor && !is_finite(terms.factor)) return "the factor is not finite";
  if (terms.factor && terms.is_inverse &&
      std::ranges::count(terms.factor->data->as<float>(), 0) > 0) {
    return "the factor is not finite";
  }
  return {};
}

/// activation(layer(x, w, b) * factor + shift) => layer(x, w * factor, b * factor + shift)
template <class Layer>
Outcome absorb_after(Rewriter& rw, Op<Layer> layer, FactorAndShift terms, Activation activation) {
  if (!layer.output()->has_one_use()) return declined("the layer's own result is needed too");
  if (layer->activation != Activation::kNone) return declined(kActivationBetween);
  if (const auto why = obstacle(layer, terms, layer.output()); !why.empty()) return declined(why);
  if (terms.factor && !rw.may_copy(layer.input(Layer::kWeights))) return declined(kSharedWeights);

  std::vector<Value*> inputs = inputs_of(layer.node());
  inputs.resize(Layer::kBias + 1);
  Value *&weights = inputs[Layer::kWeights], *&bias = inputs[Layer::kBias];
  const int64_t channels = weights->shape()[Layer::kChannelAxis].value();
  if (bias) bias = rw.reshape(bias, {channels});
  if (terms.factor) {
    const Operator scale = terms.is_inverse ? Operator(Div{}) : Mul{};
    Dims along_channels = Dims::filled(weights->shape().rank(), 1);
    along_channels[Layer::kChannelAxis] = -1;
    weights = rw.add(scale, {weights, rw.reshape(terms.factor, along_channels)});
    if (bias) bias = rw.add(scale, {bias, rw.reshape(terms.factor, {-1})});
  }
  if (terms.shift) {
    Value* shift = spread(rw, terms.shift, channels);
    if (terms.is_inverse) shift = rw.add(Neg{}, {shift});
    bias = bias ? rw.add(Add{}, {bias, shift}) : shift;
  }
  if (std::is_same_v<Layer, TransposeConv>) {  // ONE's runtimes take no activation on it.
    return rw.replace_with({activated(rw, rw.add(*layer, inputs), activation)});
  }
  Layer fused = *layer;
  fused.activation = activation;
  return rw.replace(fused, inputs);
}

/// For a MUL, DIV, ADD or SUB of a layer's result and a constant.
template <class Layer, class Root>
Outcome fuse(Rewriter& rw, Op<Root> root) {
  constexpr bool kIsInverse = std::is_same_v<Root, Div> || std::is_same_v<Root, Sub>;
  const auto [x, constant] = computed_and_constant(root.node());
  const Op<Layer> layer = producer<Layer>(x);
  if (!layer || (kIsInverse && x != root.input(0))) return kNoMatch;
  FactorAndShift terms{.is_inverse = kIsInverse};
  (std::is_base_of_v<Additive, Root> ? terms.shift : terms.factor) = constant;
  return absorb_after(rw, layer, terms, root->activation);
}

template <class Layer>
Outcome fuse_batchnorm(Rewriter& rw, Op<Add> add) {
  const BatchNorm norm = BatchNorm::ending_in(add);
  const Op<Layer> layer = producer<Layer>(norm.x);
  if (!layer) return kNoMatch;
  if (const auto why = norm.obstacle(); !why.empty()) return declined(why);
  return absorb_after(rw, layer, {norm.factor, norm.shift}, add->activation);
}

/// fc(x * factor, w, b) => fc(x, w * factor, b), and fc(x + shift, w, b) => fc(x, w, fc(shift, w,
/// b))
template <class Arithmetic>
Outcome absorb_before(Rewriter& rw, Op<FullyConnected> layer) {
  constexpr bool kScales = std::is_same_v<Arithmetic, Mul>;
  const Op<Arithmetic> before = producer<Arithmetic>(layer.input());
  if (!before) return kNoMatch;
  const auto [x, constant] = computed_and_constant(before.node());
  if (!x) return kNoMatch;
  if (!before.output()->has_one_use()) return declined("the layer's input is needed elsewhere too");
  if (before->activation != Activation::kNone) return declined(kActivationBetween);
  // A shift gets multiplied here, so it must be as finite as a factor.
  if (const auto why = obstacle(layer, {.factor = constant}, x); !why.empty()) return declined(why);
  Value *weights = layer.input(FullyConnected::kWeights),
        *bias = layer.input(FullyConnected::kBias);
  const int64_t depth = weights->shape()[1].value(), count = constant->type.elements();
  if (count != 1 && count != depth) return declined("the layer's rows are not the input's");
  if (kScales && !rw.may_copy(weights)) return declined(kSharedWeights);

  Value* row = spread(rw, constant, depth);
  if (kScales) return rw.replace(*layer, {x, rw.add(Mul{}, {weights, row}), bias});
  return rw.replace(*layer,
                    {x, weights, rw.reshape(rw.add(FullyConnected{}, {row, weights, bias}), {-1})});
}

/// conv(x * factor, w) => conv(x, w * factor), also with a PAD between them.
Outcome absorb_before_conv(Rewriter& rw, Op<Conv2D> conv) {
  const Op<Pad> pad = producer<Pad>(conv.input());
  const Op<Mul> mul = producer<Mul>(pad ? pad.input() : conv.input());
  if (!mul) return kNoMatch;
  const auto [x, factor] = computed_and_constant(mul.node());
  if (!x) return kNoMatch;
  if (!mul.output()->has_one_use() || !conv.input()->has_one_use()) return declined(kSharedInside);
  if (mul->activation != Activation::kNone) return declined(kActivationBetween);
  if (const auto why = obstacle(conv, {.factor = factor}, x); !why.empty()) return declined(why);
  Value* weights = conv.input(Conv2D::kWeights);
  if (x->shape().rank() != 4 || conv.input()->shape().rank() != 4) return kNoMatch;
  const Dim& channels = x->shape().back();
  if (!scalar_of(factor) &&
      !(channels.same_as(weights->shape()[3]) && channels.same_as(conv.input()->shape()[3]))) {
    return declined("the filters do not each see just these channels");
  }
  if (!rw.may_copy(weights)) return declined(kSharedWeights);
  return rw.replace(*conv, {pad ? rw.add(Pad{}, {x, pad.input(1)}) : x,
                            rw.add(Mul{}, {weights, factor}), conv.input(Conv2D::kBias)});
}

constexpr Pass kPasses[] = {
    pass<fuse_batchnorm<Conv2D>>("fuse_batchnorm_with_conv"),
    pass<fuse_batchnorm<DepthwiseConv2D>>("fuse_batchnorm_with_dwconv"),
    pass<fuse_batchnorm<TransposeConv>>("fuse_batchnorm_with_tconv"),
    pass<fuse<Conv2D, Mul>, fuse<Conv2D, Div>>("fuse_mul_with_conv"),
    pass<fuse<DepthwiseConv2D, Mul>, fuse<DepthwiseConv2D, Div>>("fuse_mul_with_dwconv"),
    pass<fuse<TransposeConv, Mul>, fuse<TransposeConv, Div>>("fuse_mul_with_tconv"),
    pass<fuse<FullyConnected, Mul>, fuse<FullyConnected, Div>>("fuse_mul_with_fullyconnected"),
    pass<fuse<Conv2D, Add>, fuse<Conv2D, Sub>>("fuse_add_with_conv"),
    pass<fuse<DepthwiseConv2D, Add>, fuse<DepthwiseConv2D, Sub>>("fuse_add_with_dwconv"),
    pass<fuse<TransposeConv, Add>, fuse<TransposeConv, Sub>>("fuse_add_with_tconv"),
    pass<fuse<FullyConnected, Add>, fuse<FullyConnected, Sub>>("fuse_add_with_fully_connected"),
    pass<absorb_before_conv>("fuse_mul_to_conv_weights"),
    pass<absorb_before<Mul>>("fuse_mul_to_fullyconnected_weights"),
    pass<absorb_before<Add>>("fuse_add_to_fullyconnected_bias"),
};

}  // namespace

std::span<const Pass> affine_fusion_passes() { return kPasses; }

}  // namespace oned
