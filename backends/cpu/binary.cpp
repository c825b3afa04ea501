#include "core/ops/binary.h"

#include <cmath>

#include "backends/cpu/claims.h"
#include "backends/cpu/elements.h"
#include "backends/cpu/tiling.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/decoding.h"

namespace oned::cpu {
namespace {

/// A broadcast with as few axes as it can have, the innermost first. There are at least two.
struct Broadcast {
  struct Axis {
    int64_t size;
    int64_t a_stride;
    int64_t b_stride;
  };
  std::vector<Axis> axes;

  Broadcast(const Dims& a, const Dims& b, const Dims& out) {
    int64_t a_stride = 1, b_stride = 1;
    for (int back = 1; back <= out.size(); ++back) {
      const int64_t size = out[out.size() - back];
      if (size == 1) continue;
      const bool in_a = back <= a.size() && a[a.size() - back] == size;
      const bool in_b = back <= b.size() && b[b.size() - back] == size;
      if (!axes.empty() && in_a == (axes.back().a_stride > 0) &&
          in_b == (axes.back().b_stride > 0)) {
        axes.back().size *= size;
      } else {
        axes.push_back({size, in_a ? a_stride : 0, in_b ? b_stride : 0});
      }
      a_stride *= in_a ? size : 1;
      b_stride *= in_b ? size : 1;
    }
    while (axes.size() < 2) axes.push_back({1, 1, 1});
  }

  /// Where the operands of an output element lie.
  std::pair<int64_t, int64_t> offsets(int64_t element) const {
    int64_t a = 0, b = 0;
    for (const Axis& axis : axes) {
      a += element % axis.size * axis.a_stride;
      b += element % axis.size * axis.b_stride;
      element /= axis.size;
    }
    return {a, b};
  }
};

BinaryArgs arguments(const Node& node, BinaryOp op, Activation activation,
                     const Broadcast& broadcast) {
  const TensorType &a = node.input(0)->type, &b = node.input(1)->type, &out = node.output()->type;
  const Broadcast::Axis &columns = broadcast.axes[0], &rows = broadcast.axes[1];
  const double a_scale = affine_of(a).scale, b_scale = affine_of(b).scale;
  const double to = affine_of(out).scale;
  // The factors that bring the result of bytes to the output's scale.
  double a_factor = a_scale / to, b_factor = b_scale / to;
  const Additive* additive = node.as<Add>();
  if (additive == nullptr) additive = node.as<Sub>();
  if (const auto shifts = additive ? additive->aligning_shifts(a, b, out) : std::nullopt) {
    a_factor = std::ldexp(1, -shifts->first), b_factor = std::ldexp(1, -shifts->second);
  }
  if (op == BinaryOp::kMul) a_factor = 1, b_factor *= a_scale;
  if (op == BinaryOp::kPrelu || op == BinaryOp::kDiv) b_factor = b_scale;
  if (op == BinaryOp::kPreluByFloats) b_factor = 1;
  if (op == BinaryOp::kSquaredDifference) a_factor *= std::sqrt(to), b_factor *= std::sqrt(to);
  return {
      .op = op,
      .a = {nullptr, rows.a_stride, columns.a_stride == 0, decoding_of(a), finite_scale(a_factor)},
      .b = {nullptr, rows.b_stride, columns.b_stride == 0, decoding_of(b), finite_scale(b_factor)},
      .offset = static_cast<float>(affine_of(out).zero_point),
      .clamp = clamp_of(activation, out)};
}

std::optional<Claim> claim(const Request& request, BinaryOp op,
                           Activation own = Activation::kNone) {
  const Node& node = request.node;
  const TensorType& output = node.output()->type;
  const auto fits = [&](const Value* in) {
    return in->dtype() == output.dtype && is_float_or_quantized(in->type);
  };
  const std::optional<Activation> clamp = request.clamp_with(own);
  if (!clamp || !is_float_or_quantized(output) || !fits(node.input(0))) return std::nullopt;
  std::vector<float> slopes;
  if (!fits(node.input(1))) {  // ONE gives each slope a scale of its own.
    if (op != BinaryOp::kPrelu || !node.input(1)->is_constant()) return std::nullopt;
    op = BinaryOp::kPreluByFloats;
    slopes.resize(node.input(1)->type.elements());
    decode_reals(node.input(1)->view(), slopes);
  }
  const Broadcast broadcast(node.input(0)->shape().dims(), node.input(1)->shape().dims(),
                            output.shape.dims());
  const auto body = [broadcast, slopes, fixed = arguments(node, op, *clamp, broadcast),
                     binary = kernels_for(request.table, output).binary,
                     size = element_size(output.dtype)](const Operands& io, Range range) {
    const int64_t width = broadcast.axes[0].size, height = broadcast.axes[1].size;
    BinaryArgs args = fixed;
    for (int64_t at = range.first; at < range.end; at += args.rows * args.columns) {
      // Part of a row, or as many whole rows as lie evenly apart.
      const int64_t left = range.end - at;
      args.columns = std::min(width - at % width, left);
      args.rows = args.columns < width ? 1 : std::min(left / width, height - at / width % height);
      const auto [a, b] = broadcast.offsets(at);
      args.a.data = io.inputs[0] + a * size;
      args.b.data =
          slopes.empty() ? io.inputs[1] + b * size : reinterpret_cast<const std::byte*>(&slopes[b]);
      args.out = io.outputs[0] + at * size;
      binary(args);
    }
  };
  return Claim{{&node},
               {node.input(0), node.input(1)},
               {0, 1},
               over_ranges(kernel_name("binary", output, request.table),
                           {.count = output.elements(), .unit = Buffer::kAlignment}, body)};
}

}  // namespace

std::optional<Claim> claim_binary(const Request& request) {
  const Node& node = request.node;
  if (const auto* op = node.as<Add>()) return claim(request, BinaryOp::kAdd, op->activation);
  if (const auto* op = node.as<Sub>()) return claim(request, BinaryOp::kSub, op->activation);
  if (const auto* op = node.as<Mul>()) return claim(request, BinaryOp::kMul, op->activation);
  if (const auto* op = node.as<Div>()) return claim(request, BinaryOp::kDiv, op->activation);
  if (node.as<AddV2>()) return claim(request, BinaryOp::kAdd);
  if (node.as<Maximum>()) return claim(request, BinaryOp::kMax);
  if (node.as<Minimum>()) return claim(request, BinaryOp::kMin);
  return claim(request, node.as<Prelu>() ? BinaryOp::kPrelu : BinaryOp::kSquaredDifference);
}

}  // namespace oned::cpu
