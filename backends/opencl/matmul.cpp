#include <algorithm>
#include <climits>

#include "backends/common/matrices.h"
#include "backends/common/operands.h"
#include "backends/opencl/claims.h"
#include "backends/opencl/walks.h"
#include "core/ops/weighted_sum.h"

namespace oned::opencl {
namespace {

std::vector<Recipe> recipes_for(const ClDevice& device, const Node& node, const Matrices& m) {
  const TensorType &left = node.input(0)->type, &right = node.input(1)->type,
                   &output = node.output()->type;
  const int tile_rows = device.is_gpu() ? 4 : 8;
  MatmulArgs args{.items = static_cast<int>(std::ssize(m.pairs) * divide_up(m.rows, tile_rows) *
                                            divide_up(m.columns, device.lanes())),
                  .rows = static_cast<int>(m.rows),
                  .depth = static_cast<int>(m.depth),
                  .columns = static_cast<int>(m.columns),
                  .row_stride = static_cast<int>(m.adjoint_lhs ? 1 : m.depth),
                  .depth_stride = static_cast<int>(m.adjoint_lhs ? m.rows : 1),
                  .has_bias = node.input(2) != nullptr,
                  .left = device.source_of(left),
                  .right = device.source_of(right),
                  .target = device.target_of(output, m.activation)};
  if (output.is_quantized())
    args.target.scale = finite_scale(sum_to_output_scale(left, right, output, 0));
  std::vector<int32_t> pairs;
  for (const auto& [a, b] : m.pairs)
    pairs.insert(pairs.end(), {static_cast<int32_t>(a), static_cast<int32_t>(b)});
  const Launch product{
      "matmul",
      concat("-DFORMAT=", args.target.format, " -DROWS=", tile_rows),
      bytes_of(args),
      {Slot::output(), Slot::input(0), m.adjoint_rhs ? Slot::scratch() : Slot::input(1),
       Slot::constant(device.table(pairs)), args.has_bias ? Slot::input(2) : Slot()},
      args.items};

  auto recipes = at_work_sizes(device, kernel_name(device, "matmul", output), [&](int grain) {
    if (!m.adjoint_rhs) return std::vector{product};
    const int64_t size = m.depth * m.columns;
    const Dims dims = {right.elements() / size, m.depth, m.columns};
    return std::vector{move_launch(device, dims, {Slot::input(1), &right, {size, 1, m.depth}},
                                   {Slot::scratch(), &right, dims.strides()}, grain),
                       product};
  });
  for (Recipe& recipe : recipes) recipe.scratch_bytes = m.adjoint_rhs ? device.bytes_for(right) : 0;
  return recipes;
}

}  // namespace

std::optional<Claim> claim_matmul(const Request& request) {
  constexpr int64_t kMaxByteDepth = INT_MAX / (UINT8_MAX * UINT8_MAX);
  const Node& node = request.node;
  const TensorType& output = node.output()->type;
  const auto fits = [&](const Value* input) {
    return !input || (input->dtype() == output.dtype && is_float_or_byte(input->type));
  };
  std::optional<Matrices> matrices = matrices_of(node);
  if (!matrices || matrices->depth == 0 || !is_float_or_byte(output) ||
      !std::ranges::all_of(node.inputs(), fits))
    return std::nullopt;
  const std::optional<Activation> clamp = request.clamp_with(matrices->activation);
  if (!clamp || (output.is_quantized() && (matrices->depth > kMaxByteDepth || node.input(2))))
    return std::nullopt;
  matrices->activation = *clamp;
  return Claim{{&node},
               {node.inputs().begin(), node.inputs().end()},
               {},
               request.preparing([&node, matrices = *matrices, &device = request.device] {
                 return recipes_for(device, node, matrices);
               })};
}

}  // namespace oned::opencl
