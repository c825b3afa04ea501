#include "core/ops/normalization.h"

#include <cmath>

#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"

namespace oned::cpu {

/// Whether the inputs after the first are floats, one for each index of its last axis.
static bool has_float_factors(const Node& node) {
  return std::ranges::all_of(node.inputs().subspan(1), [&](const Value* factors) {
    return factors->dtype() == DType::kFloat32 &&
           node.input(0)->shape().back().is(factors->type.elements());
  });
}

std::optional<Claim> claim_instance_norm(const Request& request) {
  const Node& node = request.node;
  const InstanceNorm& op = *node.as<InstanceNorm>();
  const TensorType& input = node.input(0)->type;
  const std::optional<Activation> activation = request.clamp_with(op.activation);
  if (!activation || input.shape.rank() != 4 || !has_float_factors(node)) return std::nullopt;

  const Dims dims = input.shape.dims();
  const auto body = [pixels = dims[1] * dims[2], channels = dims[3], epsilon = op.epsilon,
                     clamp = clamp_of(*activation, input),
                     normalize = request.table.normalize_columns](const Operands& io, Range range) {
    for (int64_t at = range.first, count = 0; at < range.end; at += count) {
      const int64_t channel = at % channels, first = (at - channel) * pixels + channel;
      count = std::min(channels - channel, range.end - at);
      normalize({io.input<float>() + first, io.output<float>() + first, pixels, channels, count,
                 io.input<float>(1) + channel, io.input<float>(2) + channel, epsilon, clamp});
    }
  };
  return Claim{
      {&node},
      {node.inputs().begin(), node.inputs().end()},
      {0},
      over_ranges(kernel_name("instance_norm", input, request.table),
                  {dims[0] * dims[3], 3 * dims[1] * dims[2], Buffer::kAlignment / sizeof(float)},
                  body)};
}

std::optional<Claim> claim_row_norm(const Request& request) {
  const Node& node = request.node;
  const auto* rms = node.as<RmsNorm>();
  const TensorType& input = node.input(0)->type;
  const std::optional<Activation> activation =
      request.clamp_with(rms ? Activation::kNone : node.as<L2Normalization>()->activation);
  if (!activation || !has_float_factors(node)) return std::nullopt;

  const int64_t length = input.shape.back().value();
  const auto body = [rms, length, clamp = clamp_of(*activation, input), &table = request.table](
                        const Operands& io, Range rows) {
    for (int64_t row = rows.first; row < rows.end; ++row) {
      const float* x = io.input<float>() + row * length;
      std::byte* out = io.outputs[0] + row * length * sizeof(float);
      const auto multiply = [&](const void* a, const void* b, bool repeats, Clamp limits) {
        table.floats.binary({BinaryOp::kMul,
                             {static_cast<const std::byte*>(a)},
                             {static_cast<const std::byte*>(b), 0, repeats},
                             out,
                             1,
                             length,
                             0,
                             limits});
      };
      float squares = 0;
      table.dot_rows(x, x, length, 1, &squares);
      const float factor = 1 / (rms ? std::sqrt(squares / length + rms->epsilon)
                                    : std::max(std::sqrt(squares), L2Normalization::kLeastLength));
      multiply(x, &factor, true, rms ? kNoClamp : clamp);
      if (rms) multiply(out, io.inputs[1], false, clamp);
    }
  };
  return Claim{{&node},
               {node.inputs().begin(), node.inputs().end()},
               {0},
               over_ranges(kernel_name("row_norm", input, request.table),
                           {input.elements() / length, 3 * length}, body)};
}

}  // namespace oned::cpu
