#include "core/ops/binary.h"

#include <cmath>

#include "backends/cpu/elements.h"
#include "backends/cpu/epilogue.h"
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

/// All but where the elements lie.
BinaryArgs arguments(const Node& node, BinaryOp op, Activation activation) {
  const TensorType &a = node.input(0)->type, &b = node.input(1)->type, &out = node.output()->type;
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
  return {.op = op,
          .a = {.decoding = decoding_of(a), .scale = finite_scale(a_factor)},
          .b = {.decoding = decoding_of(b), .scale = finite_scale(b_factor)},
          .offset = static_cast<float>(affine_of(out).zero_point),
          .clamp = clamp_of(activation, out)};
}

std::optional<std::pair<BinaryOp, Activation>> function_of(const Node& node) {
  if (const auto* op = node.as<Add>()) return {{BinaryOp::kAdd, op->activation}};
  if (const auto* op = node.as<Sub>()) return {{BinaryOp::kSub, op->activation}};
  if (const auto* op = node.as<Mul>()) return {{BinaryOp::kMul, op->activation}};
  if (const auto* op = node.as<Div>()) return {{BinaryOp::kDiv, op->activation}};
  if (node.as<AddV2>() && is_float(node.output()->dtype()))
    return {{BinaryOp::kAdd, Activation::kNone}};
  if (node.as<Maximum>()) return {{BinaryOp::kMax, Activation::kNone}};
  if (node.as<Minimum>()) return {{BinaryOp::kMin, Activation::kNone}};
  if (node.as<Prelu>()) return {{BinaryOp::kPrelu, Activation::kNone}};
  if (node.as<SquaredDifference>()) return {{BinaryOp::kSquaredDifference, Activation::kNone}};
  return std::nullopt;
}

bool is_like(const Value* input, const TensorType& output) {
  return input->dtype() == output.dtype && is_float_or_quantized(input->type);
}

}  // namespace

std::vector<ElementStep> binary_steps(const Request& request) {
  const Node& node = request.node;
  const auto function = function_of(node);
  const std::optional<Activation> clamp =
      function ? request.clamp_with(function->second) : std::nullopt;
  if (!clamp) return {};
  const TensorType& output = node.output()->type;
  if (!is_float_or_quantized(output) || output.shape.rank() == 0 ||
      !is_like(node.input(0), output) || !is_like(node.input(1), output)) {
    return {};
  }
  const int64_t channels = output.shape.back().value();
  std::vector<ElementStep> steps;
  for (const int side : {1, 0}) {
    const Value *input = node.input(side), *operand = node.input(1 - side);
    const int64_t count = operand->type.elements();
    const bool is_whole = count == output.elements();
    const bool is_by_channel =
        count == channels && operand->shape().rank() > 0 && operand->shape().back().is(channels);
    if (input->shape().dims() != output.shape.dims() || !(is_whole || is_by_channel || count == 1))
      continue;
    const auto apply = [=, fixed = arguments(node, function->first, *clamp),
                        binary = kernels_for(request.table, output).binary,
                        size = element_size(output.dtype)](const Patch& patch,
                                                           const std::byte* all) {
      BinaryArgs args = fixed;
      BinaryArgs::Operand &own = side == 0 ? args.a : args.b, &other = side == 0 ? args.b : args.a;
      own.data = args.out = patch.first;
      own.row_stride = args.out_stride = patch.stride;
      other.repeats = count == 1;
      other.row_stride = is_whole ? channels : 0;
      other.data =
          all +
          (count == 1 ? 0 : patch.pixels.first * other.row_stride + patch.channels.first) * size;
      const bool is_one_run =
          patch.stride == patch.channels.size() && (count == 1 || other.row_stride == patch.stride);
      args.rows = is_one_run ? 1 : patch.pixels.size();
      args.columns = patch.channels.size() * (is_one_run ? patch.pixels.size() : 1);
      binary(args);
    };
    steps.push_back({{&node}, input, operand, apply});
  }
  return steps;
}

std::optional<Claim> claim_binary(const Request& request) {
  const Node& node = request.node;
  const TensorType& output = node.output()->type;
  auto [op, own] = *function_of(node);
  const std::optional<Activation> clamp = request.clamp_with(own);
  if (!clamp || !is_float_or_quantized(output) || !is_like(node.input(0), output))
    return std::nullopt;
  std::vector<float> slopes;
  if (!is_like(node.input(1), output)) {  // ONE gives each slope a scale of its own.
    if (op != BinaryOp::kPrelu || !node.input(1)->is_constant()) return std::nullopt;
    op = BinaryOp::kPreluByFloats;
    slopes.resize(node.input(1)->type.elements());
    decode_reals(node.input(1)->view(), slopes);
  }
  const Broadcast broadcast(node.input(0)->shape().dims(), node.input(1)->shape().dims(),
                            output.shape.dims());
  BinaryArgs fixed = arguments(node, op, *clamp);
  fixed.a.row_stride = broadcast.axes[1].a_stride;
  fixed.b.row_stride = broadcast.axes[1].b_stride;
  fixed.a.repeats = broadcast.axes[0].a_stride == 0;
  fixed.b.repeats = broadcast.axes[0].b_stride == 0;
  fixed.out_stride = broadcast.axes[0].size;
  const auto body = [broadcast, slopes, fixed, binary = kernels_for(request.table, output).binary,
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

}  // namespace oned::cpu
