// Clamps become a RELU6, or the fused activation of the operator before them.

#include <algorithm>

#include "core/ops/activation.h"
#include "core/ops/binary.h"
#include "core/ops/convolution.h"
#include "core/ops/copying.h"
#include "core/ops/fully_connected.h"
#include "core/ops/normalization.h"
#include "core/ops/pooling.h"
#include "core/passes/families.h"
#include "core/passes/patterns.h"

namespace oned {
namespace {

/// The one activation that does `first` and then the clamp `second`, if there is one.
std::optional<Activation> compose(Activation first, Activation second) {
  if (!is_clamp(first)) return std::nullopt;
  const FloatRange a = clamp_range(first), b = clamp_range(second);
  if (a.min <= b.min && b.max <= a.max) return second;
  if (b.min <= a.min && a.max <= b.max) return first;
  return std::nullopt;
}

/// clamp(host(x...)) => host(x...) with that activation.
template <class Host, class Clamp>
Outcome fuse_into(Rewriter& rw, Op<Host> host, Op<Clamp> clamp) {
  const TensorType& type = host.output()->type;
  if (!host.output()->has_one_use()) return declined("the unclamped result is needed too");
  if (type.dtype != DType::kFloat32 && !type.is_quantized()) {
    return declined("the values are neither float32 nor quantized");
  }
  if (!same_scale(type, clamp.output()->type)) return declined("the clamp also changes the scale");
  const std::optional<Activation> both = compose(host->activation, Clamp::kActivation);
  if (!both) return declined("no one activation does what the two do");

  Host fused = *host;
  fused.activation = *both;
  return rw.replace(fused, inputs_of(host.node()));
}

template <class Clamp, class Host, class... OtherHosts>
Outcome fuse_into_any(Rewriter& rw, Op<Clamp> clamp) {
  if (const Op<Host> host = producer<Host>(clamp.input())) return fuse_into(rw, host, clamp);
  if constexpr (sizeof...(OtherHosts) > 0) return fuse_into_any<Clamp, OtherHosts...>(rw, clamp);
  return kNoMatch;
}

/// CONCATENATION has the field too, but ONE leaves it unused and LiteRT refuses it.
template <class Clamp>
Outcome fuse_activation(Rewriter& rw, Op<Clamp> clamp) {
  return fuse_into_any<Clamp, Add, Sub, Mul, Div, Conv2D, DepthwiseConv2D, FullyConnected,
                       AveragePool2D, MaxPool2D, L2Pool2D, InstanceNorm>(rw, clamp);
}

/// x in `Bound`(x, limit), or null.
template <class Bound>
Value* bounded(Op<Bound> bound, float limit) {
  if (!bound) return nullptr;
  const auto [x, constant] = computed_and_constant(bound.node());
  return scalar_of(constant) == limit && keeps_shape(x, constant) ? x : nullptr;
}

Outcome to_relu6(Rewriter& rw, Value* x) { return x ? rw.replace(Relu6{}, {x}) : kNoMatch; }

Outcome max_of_min(Rewriter& rw, Op<Maximum> max) {
  return to_relu6(rw, bounded(producer<Minimum>(bounded(max, 0)), 6));
}

Outcome min_of_max(Rewriter& rw, Op<Minimum> min) {
  return to_relu6(rw, bounded(producer<Maximum>(bounded(min, 6)), 0));
}

Outcome relu_of_min(Rewriter& rw, Op<Relu> relu) {
  return to_relu6(rw, bounded(producer<Minimum>(relu.input()), 6));
}

Outcome min_of_relu(Rewriter& rw, Op<Minimum> min) {
  const Op<Relu> relu = producer<Relu>(bounded(min, 6));
  return to_relu6(rw, relu ? relu.input() : nullptr);
}

constexpr Pass kPasses[] = {
    pass<max_of_min, min_of_max>("transform_min_max_to_relu6"),
    pass<relu_of_min, min_of_relu>("transform_min_relu_to_relu6"),
    pass<fuse_activation<Relu>, fuse_activation<Relu6>, fuse_activation<ReluN1To1>>(
        "fuse_activation_function"),
};

}  // namespace

std::span<const Pass> activation_fusion_passes() { return kPasses; }

}  // namespace oned
