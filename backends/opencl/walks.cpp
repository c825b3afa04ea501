#include "backends/opencl/walks.h"

#include <algorithm>

#include "backends/common/operands.h"
#include "core/ops/strided_offset.h"

namespace oned::opencl {
namespace {

bool keeps_bits(const TensorType& from, const TensorType& to, Activation activation) {
  return same_scale(from, to) && activation == Activation::kNone;
}

}  // namespace

Access Access::whole(Slot slot, const TensorType& type, const Dims& dims) {
  return {std::move(slot), &type, broadcast_strides(type.shape.dims(), dims.size())};
}

Walk walk_of(const Dims& dims, std::span<const Access> operands, int grain) {
  Walk walk{};
  std::ranges::fill(walk.sizes, 1);
  std::ranges::transform(operands, walk.starts, &Access::start);
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    if (dims[axis] == 1) continue;
    bool merges = walk.rank > 0;
    for (size_t i = 0; merges && i < operands.size(); ++i) {
      const int64_t size = walk.sizes[walk.rank - 1];
      merges = operands[i].strides[axis] == size * walk.strides[walk.rank - 1][i];
    }
    if (!merges) {
      require(walk.rank < kWalkAxes, "it moves along more than ", kWalkAxes, " axes");
      std::ranges::transform(operands, walk.strides[walk.rank++],
                             [&](const Access& operand) { return operand.strides[axis]; });
    }
    walk.sizes[walk.rank - 1] *= static_cast<int>(dims[axis]);
  }
  walk.spans[0] = std::min(walk.sizes[0], grain);
  walk.spans[1] = std::min(walk.sizes[1], grain / walk.spans[0]);
  walk.items = 1;
  for (int axis = 0; axis < kWalkAxes; ++axis)
    walk.items *= divide_up(walk.sizes[axis], axis < 2 ? walk.spans[axis] : 1);
  return walk;
}

Launch map_launch(const ClDevice& device, const Formula& formula, const Dims& dims,
                  std::span<const Access> operands, int grain) {
  MapArgs args{.walk = walk_of(dims, operands, grain),
               .function = formula.function,
               .parameter = formula.parameter,
               .operands = static_cast<int>(operands.size()) - 1,
               .target = device.target_of(*operands[0].type, formula.activation)};
  const auto is_dense = [](int stride) { return stride == 0 || stride == 1; };
  args.step = std::ranges::all_of(args.walk.strides[0], is_dense) ? device.lanes() : 1;
  std::ranges::transform(operands.subspan(1), args.sources,
                         [&](const Access& input) { return device.source_of(*input.type); });
  std::vector<Slot> buffers(kWalkOperands);
  std::ranges::transform(operands, buffers.begin(), &Access::slot);
  return {"map", concat("-DTRANSCENDENTAL=", formula.function >= kFirstTranscendental),
          bytes_of(args), buffers, args.walk.items};
}

bool can_move(const TensorType& from, const TensorType& to, Activation activation) {
  return keeps_bits(from, to, activation) ||
         (is_float_or_byte(from) && is_float_or_byte(to) && is_clamp(activation));
}

Launch move_launch(const ClDevice& device, const Dims& dims, const Access& from, const Access& to,
                   int grain, Activation activation) {
  const Access operands[] = {to, from};
  if (!keeps_bits(*from.type, *to.type, activation))
    return map_launch(device, {.activation = activation}, dims, operands, grain);
  const CopyArgs args{walk_of(dims, operands, grain),
                      static_cast<int>(device.stored_size(to.type->dtype))};
  return {"copy", "", bytes_of(args), {to.slot, from.slot}, args.walk.items};
}

}  // namespace oned::opencl
