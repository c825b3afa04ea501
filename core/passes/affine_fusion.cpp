// Per-channel factors and shifts, such as a batch normalization's, move into the weights and bias
// of a layer: a convolution or a FULLY_CONNECTED.

#include <algorithm>
#include <cmath>

#include "core/ops/arithmetic.h"
#include "core/ops/convolution.h"
#include "core/ops/fully_connected.h"
#include "core/passes/families.h"
#include "core/rewrite/rewriter.h"

namespace oned {
namespace {

constexpr int kInput = WeightedInputs::kInput;
constexpr int kWeights = WeightedInputs::kWeights;
constexpr int kBias = WeightedInputs::kBias;

/// x * factor + shift. Either may be null.
struct FactorAndShift {
  Value* factor = nullptr;
  Value* shift = nullptr;
};

/// Whether `constant` has one number for all of `x`, or one per index of its last axis, and
/// broadcasts against `x` without widening it.
bool is_per_channel(const Value* constant, const Value* x) {
  const Shape &own = constant->shape(), &other = x->shape();
  if (!other.has_rank() || own.rank() > other.rank()) return false;
  const int64_t count = constant->type.elements();
  return count == 1 || (own.back().is(count) && other.back().is(count));
}

bool is_finite(const Value* constant) {
  return std::ranges::all_of(constant->data->as<float>(), [](float x) { return std::isfinite(x); });
}

/// Why `layer` cannot absorb `terms`, which apply to `x`; empty if it can.
template <class Layer>
std::string_view obstacle(Op<Layer> layer, FactorAndShift terms, const Value* x) {
  const Value* bias = layer.input(kBias);
  if (!is_float_constant(layer.input(kWeights))) return "the weights are not float constants";
  if (bias && !is_float_constant(bias)) return "the bias is not a float constant";
  if constexpr (std::is_same_v<Layer, FullyConnected>) {
    if (layer->weights_format != 0) return "the weights are shuffled";
  }
  for (const Value* term : {terms.factor, terms.shift}) {
    if (term && !is_float_constant(term)) return "the constant is not float32";
    if (term && !is_per_channel(term, x)) return "the constant is not per channel";
  }
  if (terms.factor && !is_finite(terms.factor)) return "the factor is not finite";
  return {};
}

/// `constant`, which is per channel, as a vector of `size` numbers.
Value* spread(Rewriter& rw, Value* constant, int64_t size) {
  Value* zeros = rw.constant(Tensor::of({size}, std::vector<float>(size)));
  return rw.add(Add{}, {zeros, rw.reshape(constant, {-1})});
}

/// activation(layer(x, w, b) * factor + shift) => layer(x, w * factor, b * factor + shift)
template <class Layer>
Outcome absorb_after(Rewriter& rw, Op<Layer> layer, FactorAndShift terms, Activation activation) {
  if (!layer.output()->has_one_use()) return declined("the layer's own result is needed too");
  if (layer->activation != Activation::kNone) return declined("an activation lies in between");
  if (const auto why = obstacle(layer, terms, layer.output()); !why.empty()) return declined(why);

  Value *weights = layer.input(kWeights), *bias = layer.input(kBias);
  const int64_t channels = weights->shape()[Layer::kChannelAxis].value();
  if (bias) bias = rw.reshape(bias, {channels});
  if (terms.factor) {
    Dims along_channels = Dims::filled(weights->shape().rank(), 1);
    along_channels[Layer::kChannelAxis] = -1;
    weights = rw.add(Mul{}, {weights, rw.reshape(terms.factor, along_channels)});
    if (bias) bias = rw.add(Mul{}, {bias, rw.reshape(terms.factor, {-1})});
  }
  if (terms.shift) {
    Value* shift = spread(rw, terms.shift, channels);
    bias = bias ? rw.add(Add{}, {bias, shift}) : shift;
  }
  Layer fused = *layer;
  fused.activation = activation;
  return rw.replace(fused, {layer.input(kInput), weights, bias});
}

template <class Layer>
Outcome fuse_mul(Rewriter& rw, Op<Mul> mul) {
  const auto [x, factor] = computed_and_constant(mul.node());
  const Op<Layer> layer = x ? producer<Layer>(x) : Op<Layer>();
  return layer ? absorb_after(rw, layer, {.factor = factor}, mul->activation) : kNoMatch;
}

template <class Layer>
Outcome fuse_add(Rewriter& rw, Op<Add> add) {
  const auto [x, shift] = computed_and_constant(add.node());
  const Op<Layer> layer = x ? producer<Layer>(x) : Op<Layer>();
  return layer ? absorb_after(rw, layer, {.shift = shift}, add->activation) : kNoMatch;
}

template <class Layer>
Outcome fuse_batchnorm(Rewriter& rw, Op<Add> add) {
  const auto [scaled, shift] = computed_and_constant(add.node());
  const Op<Mul> mul = scaled ? producer<Mul>(scaled) : Op<Mul>();
  if (!mul) return kNoMatch;
  const auto [x, factor] = computed_and_constant(mul.node());
  const Op<Layer> layer = x ? producer<Layer>(x) : Op<Layer>();
  if (!layer) return kNoMatch;
  if (!scaled->has_one_use()) return declined("the unshifted result is needed too");
  if (mul->activation != Activation::kNone) return declined("an activation lies in between");
  return absorb_after(rw, layer, {factor, shift}, add->activation);
}

/// fc(x * factor, w, b) => fc(x, w * factor, b), and fc(x + shift, w, b) => fc(x, w, fc(shift, w,
/// b))
template <class Arithmetic>
Outcome absorb_before(Rewriter& rw, Op<FullyConnected> layer) {
  constexpr bool kScales = std::is_same_v<Arithmetic, Mul>;
  const Op<Arithmetic> before = producer<Arithmetic>(layer.input(kInput));
  if (!before) return kNoMatch;
  const auto [x, constant] = computed_and_constant(before.node());
  if (!x) return kNoMatch;
  if (!before.output()->has_one_use()) return declined("the layer's input is needed elsewhere too");
  if (before->activation != Activation::kNone) return declined("an activation lies in between");
  // A shift gets multiplied here, so it must be as finite as a factor.
  if (const auto why = obstacle(layer, {.factor = constant}, x); !why.empty()) return declined(why);
  Value *weights = layer.input(kWeights), *bias = layer.input(kBias);
  const int64_t depth = weights->shape()[1].value(), count = constant->type.elements();
  if (count != 1 && count != depth) return declined("the layer's rows are not the input's");

  Value* row = spread(rw, constant, depth);
  if (kScales) return rw.replace(*layer, {x, rw.add(Mul{}, {weights, row}), bias});
  return rw.replace(*layer,
                    {x, weights, rw.reshape(rw.add(FullyConnected{}, {row, weights, bias}), {-1})});
}

constexpr Pass kPasses[] = {
    pass<fuse_batchnorm<Conv2D>>("fuse_batchnorm_with_conv"),
    pass<fuse_batchnorm<DepthwiseConv2D>>("fuse_batchnorm_with_dwconv"),
    pass<fuse_mul<Conv2D>>("fuse_mul_with_conv"),
    pass<fuse_mul<DepthwiseConv2D>>("fuse_mul_with_dwconv"),
    pass<fuse_mul<FullyConnected>>("fuse_mul_with_fullyconnected"),
    pass<fuse_add<Conv2D>>("fuse_add_with_conv"),
    pass<fuse_add<DepthwiseConv2D>>("fuse_add_with_dwconv"),
    pass<fuse_add<FullyConnected>>("fuse_add_with_fully_connected"),
    pass<absorb_before<Mul>>("fuse_mul_to_fullyconnected_weights"),
    // A shift that centres the input saves digits, which the fused sum would cancel away.
    pass<absorb_before<Add>>("fuse_add_to_fullyconnected_bias", Selection::kByNameOnly),
};

}  // namespace

std::span<const Pass> affine_fusion_passes() { return kPasses; }

}  // namespace oned
