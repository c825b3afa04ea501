#include "core/ops/normalization.h"

#include <cmath>

#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/rows.h"
#include "backends/cpu/tiling.h"
#include "core/ops/arithmetic.h"
#include "core/ops/decoding.h"
#include "core/ops/reduction.h"

namespace oned::cpu {

/// Whether the inputs after the first are floats, one for each index of its last axis.
static bool has_float_factors(const Node& node) {
  return std::ranges::all_of(node.inputs().subspan(1), [&](const Value* factors) {
    return factors->dtype() == DType::kFloat32 &&
           node.input(0)->shape().back().is(factors->type.elements());
  });
}

/// Input `i` as floats, one for each index of input 0's last axis. Empty unless it is a constant.
static std::vector<float> constant_factors(const Node& node, int i) {
  const Value& given = *node.input(i);
  if (!given.is_constant()) return {};
  std::vector<float> factors(given.type.elements());
  decode_reals(given.view(), factors);
  factors.resize(node.input(0)->shape().back().value(), float{factors[0]});
  return factors;
}

static std::optional<Claim> claim_quantized_instance_norm(const Request& request,
                                                          Activation activation) {
  const Node& node = request.node;
  const std::vector<float> gamma = constant_factors(node, 1), beta = constant_factors(node, 2);
  if (gamma.empty() || beta.empty()) return std::nullopt;
  const int64_t channels = std::ssize(gamma),
                size = node.input(0)->shape().dims().from(1).product();
  return claim_rows(
      request, "instance_norm", node.input(0)->type, size,
      [=, epsilon = node.as<InstanceNorm>()->epsilon, clamp = clamp_of(activation, {}),
       normalize = row_kernels(request).normalize_columns](const float* in, float* out,
                                                           int64_t images) {
        for (int64_t at = 0; at < images * size; at += size) {
          normalize({in + at, out + at, size / channels, channels, channels, gamma.data(),
                     beta.data(), epsilon, clamp});
        }
      });
}

static std::optional<Claim> claim_quantized_rms_norm(const Request& request) {
  const Node& node = request.node;
  const std::vector<float> gamma = constant_factors(node, 1);
  if (gamma.empty()) return std::nullopt;
  return claim_rows(
      request, "rms_norm", node.input(0)->type, std::ssize(gamma),
      [gamma, epsilon = node.as<RmsNorm>()->epsilon,
       normalize = row_kernels(request).normalize_rows](const float* in, float* out, int64_t rows) {
        normalize(
            {in, out, rows, std::ssize(gamma), false, gamma.data(), nullptr, epsilon, kNoClamp});
      });
}

std::optional<Claim> claim_instance_norm(const Request& request) {
  const Node& node = request.node;
  const InstanceNorm& op = *node.as<InstanceNorm>();
  const TensorType& input = node.input(0)->type;
  const std::optional<Activation> activation = request.clamp_with(op.activation);
  if (!activation || input.shape.rank() != 4) return std::nullopt;
  if (input.is_quantized()) return claim_quantized_instance_norm(request, *activation);
  if (!has_float_factors(node)) return std::nullopt;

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

/// Takes in x - mean(x) along the last axis, if that is all that the claim's input is.
static bool absorb_centring(Claim& claim, const Request& request) {
  const Node* difference = request.fusable_producer(*claim.inputs[0]);
  if (!difference || !difference->as<Sub>() ||
      difference->as<Sub>()->activation != Activation::kNone)
    return false;
  const Value* x = difference->input(0);
  const Node* mean = request.fusable_producer(*difference->input(1));
  if (!mean || !mean->as<Mean>() || !mean->as<Mean>()->keep_dims || mean->input(0) != x ||
      !mean->input(1)->is_constant())
    return false;
  const int rank = x->shape().rank();
  if (reduced_axes(mean->input(1)->view(), rank) != uint64_t{1} << (rank - 1)) return false;
  claim.nodes.insert(claim.nodes.begin(), {mean, difference});
  claim.inputs[0] = x;
  return true;
}

/// `claim` has the operators from RMS_NORM on, and reads x, gamma and perhaps beta.
static Claim with_row_kernel(Claim claim, const Request& request, Activation activation) {
  const TensorType& type = claim.inputs[0]->type;
  RowNormArgs fixed{.length = type.shape.back().value(),
                    .epsilon = claim.nodes[0]->as<RmsNorm>()->epsilon,
                    .clamp = clamp_of(activation, type)};
  fixed.centres = absorb_centring(claim, request);
  const auto body = [fixed, normalize = request.table.normalize_rows](const Operands& io,
                                                                      Range rows) {
    RowNormArgs args = fixed;
    args.in = io.input<float>() + rows.first * args.length;
    args.out = io.output<float>() + rows.first * args.length;
    args.rows = rows.size();
    args.gamma = io.input<float>(1);
    args.beta = io.inputs.size() > 2 ? io.input<float>(2) : nullptr;
    normalize(args);
  };
  claim.overwritable = {0};
  claim.prepare =
      over_ranges(kernel_name(fixed.centres ? "layer_norm" : "rms_norm", type, request.table),
                  {type.elements() / fixed.length, 3 * fixed.length}, body);
  return claim;
}

std::optional<Claim> claim_rms_norm(const Request& request) {
  const Node& node = request.node;
  if (node.input(0)->type.is_quantized()) return claim_quantized_rms_norm(request);
  if (!has_float_factors(node)) return std::nullopt;
  return with_row_kernel({{&node}, {node.input(0), node.input(1)}}, request, request.trailing);
}

std::optional<Claim> claim_shifted_norm(const Request& request) {
  const Node& node = request.node;
  const std::optional<Activation> activation = request.clamp_with(node.as<Add>()->activation);
  for (const int side : {0, 1}) {
    const Node* norm = request.fusable_producer(*node.input(side));
    const Value* beta = node.input(1 - side);
    if (!activation || !norm || !norm->as<RmsNorm>() || !has_float_factors(*norm)) continue;
    const Dim& length = norm->output()->shape().back();
    if (beta->shape().rank() == 0 || !beta->shape().back().same_as(length) ||
        !length.is(beta->type.elements()))
      continue;
    return with_row_kernel({{norm, &node}, {norm->input(0), norm->input(1), beta}}, request,
                           *activation);
  }
  return std::nullopt;
}

std::optional<Claim> claim_l2_norm(const Request& request) {
  const Node& node = request.node;
  const TensorType& input = node.input(0)->type;
  const std::optional<Activation> activation =
      request.clamp_with(node.as<L2Normalization>()->activation);
  if (!activation) return std::nullopt;

  const int64_t length = input.shape.back().value();
  const auto normalize = [length, clamp = clamp_of(*activation, {}), &table = row_kernels(request)](
                             const float* in, float* out, int64_t rows) {
    for (int64_t at = 0; at < rows * length; at += length) {
      float squares = 0;
      table.dot_rows(in + at, in + at, length, 1, &squares);
      const float factor = 1 / std::max(std::sqrt(squares), L2Normalization::kLeastLength);
      table.floats.binary({BinaryOp::kMul,
                           {reinterpret_cast<const std::byte*>(in + at)},
                           {reinterpret_cast<const std::byte*>(&factor), 0, true},
                           reinterpret_cast<std::byte*>(out + at),
                           1,
                           length,
                           0,
                           clamp});
    }
  };
  return claim_rows(request, "l2_norm", input, length, normalize);
}

}  // namespace oned::cpu
