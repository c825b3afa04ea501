#include <algorithm>
#include <cmath>

#include "backends/common/operands.h"
#include "backends/opencl/claims.h"
#include "core/ops/activation.h"
#include "core/ops/normalization.h"

namespace oned::opencl {
namespace {

/// Of the node's last axis. Any second input holds factors.
Claim rows_claim(const Request& request, std::string_view family, RowArgs args,
                 Activation activation) {
  const Node& node = request.node;
  const ClDevice& device = request.device;
  const TensorType& input = node.input(0)->type;
  args.length = static_cast<int>(input.shape.back().value());
  args.rows = static_cast<int>(input.elements() / args.length);
  args.source = device.source_of(input);
  args.target = device.target_of(node.output()->type, activation);
  const std::vector buffers = {Slot::output(), Slot::input(),
                               node.input(1) ? Slot::input(1) : Slot()};
  return {{&node},
          {node.inputs().begin(), node.inputs().end()},
          {},
          request.preparing(family, [=, &device](int grain) {
            return std::vector{rows_launch(device, args, buffers, grain)};
          })};
}

}  // namespace

Launch rows_launch(const ClDevice& device, RowArgs args, std::vector<Slot> buffers, int grain) {
  constexpr int kTeam = 32;
  // The choice is by shape and not by timing, since a team adds in another order.
  const bool has_teams = device.is_gpu() && args.length >= kTeam * device.lanes();
  args.span =
      has_teams ? 1 : std::clamp(grain / std::max(args.length, device.lanes()), 1, args.rows);
  buffers.resize(3);
  return {"rows",
          concat("-DTEAM=", has_teams ? kTeam : 1),
          bytes_of(args),
          std::move(buffers),
          has_teams ? int64_t{args.rows} * kTeam : divide_up(args.rows, args.span),
          has_teams ? kTeam : 0};
}

std::optional<Claim> claim_softmax(const Request& request) {
  const Node& node = request.node;
  const float beta = node.as<Softmax>()->beta;
  if (!std::isfinite(beta) || beta <= 0 || !is_float_or_byte(node.input(0)->type) ||
      !is_float_or_byte(node.output()->type))
    return std::nullopt;
  return rows_claim(request, "softmax", {.function = kSoftmax, .reducer = kMax, .parameter = beta},
                    Activation::kNone);
}

std::optional<Claim> claim_norm(const Request& request) {
  const Node& node = request.node;
  if (const auto* op = node.as<L2Normalization>()) {
    const std::optional<Activation> clamp = request.clamp_with(op->activation);
    if (!clamp) return std::nullopt;
    return rows_claim(
        request, "l2_norm",
        {.function = kL2Norm, .reducer = kSum, .parameter = L2Normalization::kLeastLength}, *clamp);
  }
  const TensorType& gamma = node.input(1)->type;
  if (gamma.dtype != DType::kFloat32 || !node.input(0)->shape().back().is(gamma.elements()))
    return std::nullopt;
  return rows_claim(
      request, "rms_norm",
      {.function = kRmsNorm, .reducer = kSum, .parameter = node.as<RmsNorm>()->epsilon},
      request.trailing);
}

}  // namespace oned::opencl
