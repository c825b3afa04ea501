#include "core/ops/movement.h"

#include <algorithm>

#include "backends/common/operands.h"
#include "backends/opencl/claims.h"
#include "backends/opencl/walks.h"
#include "core/ops/indexing.h"
#include "core/ops/resize.h"
#include "core/ops/slicing.h"
#include "core/ops/source_box.h"
#include "core/ops/strided_offset.h"

namespace oned::opencl {
namespace {

/// A part of a whole, both seen as `rows` rows. It starts `offset` elements into each of them.
struct Part {
  Part(Slot slot, const TensorType& type, Access whole, int64_t rows, int64_t offset)
      : dims{rows, type.elements() / rows},
        own{std::move(slot), &type, {dims[1], 1}},
        in_whole(std::move(whole)) {
    in_whole.strides = {in_whole.type->elements() / rows, 1};
    in_whole.start = offset;
  }
  Dims dims;
  Access own;
  Access in_whole;
};

/// The parts that have elements.
std::vector<Part> parts_of(std::span<Value* const> values, Slot (*slot)(int), const Access& whole,
                           int64_t axis) {
  const int64_t rows = split_at(whole.type->shape.dims(), axis).outer;
  std::vector<Part> parts;
  int64_t offset = 0;
  for (int i = 0; i < std::ssize(values); ++i) {
    if (values[i]->type.elements() == 0) continue;
    offset += parts.emplace_back(slot(i), values[i]->type, whole, rows, offset).dims[1];
  }
  return parts;
}

Launch gather_launch(const ClDevice& device, const TensorType& type, const AxisSplit& input,
                     int64_t picks, const Slot& indices, DType index_type, int grain) {
  const int64_t size = device.stored_size(type.dtype);
  GatherArgs args{.length = static_cast<int>(input.length),
                  .picks = static_cast<int>(picks),
                  .slice_bytes = static_cast<int>(input.inner * size),
                  .span = static_cast<int>(std::min<int64_t>(input.inner, grain) * size),
                  .has_long_indices = index_type == DType::kInt64};
  args.items = static_cast<int>(input.outer * picks * divide_up(args.slice_bytes, args.span));
  return {"gather", "", bytes_of(args), {Slot::output(), Slot::input(), indices}, args.items};
}

void check_indices(const Node& node, const TensorView& indices, int64_t length) {
  for (int64_t i = 0, count = indices.elements(); i < count; ++i) {
    const int64_t index = integer_at(indices, i);
    require(0 <= index && index < length, node, ": index ", index, " is outside [0, ", length, ")");
  }
}

}  // namespace

std::optional<Claim> claim_rearrangement(const Request& request) {
  const Node& node = request.node;
  const TensorType &input = node.input(0)->type, &output = node.output()->type;
  if (!std::ranges::all_of(node.inputs().subspan(1), &Value::is_constant) ||
      !can_move(input, output))
    return std::nullopt;
  const auto launches = [&, &device = request.device](int grain) {
    const StridedBox box = source_box(node);
    return std::vector{move_launch(device, box.dims,
                                   {Slot::input(), &input, box.strides, box.start},
                                   {Slot::output(), &output, box.dims.strides()}, grain)};
  };
  return Claim{{&node}, {node.input(0)}, {}, request.preparing("rearrange", launches)};
}

std::optional<Claim> claim_concatenation(const Request& request) {
  const Node& node = request.node;
  const auto* op = node.as<Concatenation>();
  const Activation activation = op ? op->activation : Activation::kNone;
  const TensorType& output = node.output()->type;
  const auto moves = [&](const Value* input) { return can_move(input->type, output, activation); };
  if (!std::ranges::all_of(node.inputs(), moves)) return std::nullopt;
  const std::vector<Part> parts = parts_of(node.inputs(), Slot::input, {Slot::output(), &output},
                                           op ? op->axis : node.as<Pack>()->axis);
  const auto launches = [parts, activation, &device = request.device](int grain) {
    std::vector<Launch> all;
    all.reserve(parts.size());
    for (const Part& part : parts)
      all.push_back(move_launch(device, part.dims, part.own, part.in_whole, grain, activation));
    return all;
  };
  return Claim{{&node},
               {node.inputs().begin(), node.inputs().end()},
               {},
               request.preparing("concatenate", launches)};
}

std::optional<Claim> claim_split(const Request& request) {
  const Node& node = request.node;
  const Value* whole = node.input(node.as<Split>() ? Split::kInput : 0);
  const auto* unpack = node.as<Unpack>();
  const Value* axis = node.input(node.as<SplitV>() ? SplitV::kAxis : Split::kAxis);
  const auto moves = [&](const Value* part) { return can_move(whole->type, part->type); };
  if ((!unpack && !axis->is_constant()) || !std::ranges::all_of(node.outputs(), moves))
    return std::nullopt;
  const std::vector<Part> parts =
      parts_of(node.outputs(), Slot::output, {Slot::input(), &whole->type},
               unpack ? unpack->axis : integer_at(axis->view(), 0));
  const auto launches = [parts, &device = request.device](int grain) {
    std::vector<Launch> all;
    all.reserve(parts.size());
    for (const Part& part : parts)
      all.push_back(move_launch(device, part.dims, part.in_whole, part.own, grain));
    return all;
  };
  return Claim{{&node}, {whole}, {}, request.preparing("split", launches)};
}

/// Fills the whole output, and then writes the input into it.
std::optional<Claim> claim_pad(const Request& request) {
  const Node& node = request.node;
  const TensorType &input = node.input(0)->type, &output = node.output()->type;
  const Value* filler = node.input(2);
  const bool has_plain_zero = is_quantized_byte(output) || affine_of(output).zero_point == 0;
  if (!node.input(1)->is_constant() || input.elements() == 0 || !can_move(input, output) ||
      !(filler ? can_move(filler->type, output) : has_plain_zero))
    return std::nullopt;
  const auto recipes = [&, filler, &device = request.device] {
    const std::vector<uint8_t> zero(sizeof(int64_t), affine_of(output).zero_point);
    const Access fill = filler ? Access{Slot::input(1), &filler->type, {0}}
                               : Access{Slot::constant(device.table(zero)), &output, {0}};
    const Dims dims = input.shape.dims();
    Access inside{Slot::output(), &output, output.shape.dims().strides()};
    for (int axis = 0; axis < dims.size(); ++axis)
      inside.start += integer_at(node.input(1)->view(), 2 * axis) * inside.strides[axis];
    return at_work_sizes(device, kernel_name(device, "pad", output), [&](int grain) {
      return std::vector{
          move_launch(device, {output.elements()}, fill, {Slot::output(), &output, {1}}, grain),
          move_launch(device, dims, Access::whole(Slot::input(), input, dims), inside, grain)};
    });
  };
  Claim claim{{&node}, {node.input(0)}, {}, request.preparing(recipes)};
  if (filler) claim.inputs.push_back(filler);
  return claim;
}

std::optional<Claim> claim_gather(const Request& request) {
  const Node& node = request.node;
  const Value &table = *node.input(0), &indices = *node.input(1);
  if (node.as<Gather>()->batch_dims != 0 || !kIndexTypes.contains(indices.dtype()) ||
      table.type.elements() == 0 || !same_scale(table.type, node.output()->type))
    return std::nullopt;
  const auto recipes = [&, &device = request.device] {
    const AxisSplit split = split_at(table.shape().dims(), node.as<Gather>()->axis);
    if (indices.is_constant()) check_indices(node, indices.view(), split.length);
    auto all = at_work_sizes(device, kernel_name(device, "gather", table.type), [&](int grain) {
      return std::vector{gather_launch(device, table.type, split, indices.type.elements(),
                                       Slot::input(1), indices.dtype(), grain)};
    });
    if (indices.is_constant()) return all;
    for (Recipe& recipe : all) {
      recipe.check = [&node, &type = indices.type, split](const DeviceOperands& operands) {
        const auto bytes =
            static_cast<ClQueue&>(operands.queue).peek(*operands.inputs[1], type.bytes());
        check_indices(node, {type, bytes}, split.length);
      };
    }
    return all;
  };
  return Claim{{&node}, {&table, &indices}, {}, request.preparing(recipes)};
}

/// A gather of pixels.
std::optional<Claim> claim_nearest(const Request& request) {
  const Node& node = request.node;
  if (!same_scale(node.input(0)->type, node.output()->type)) return std::nullopt;
  const auto recipes = [&node, &device = request.device] {
    const TensorType& input = node.input(0)->type;
    const Dims from = input.shape.dims(), to = node.output()->shape().dims();
    const ResizeNearestNeighbor& op = *node.as<ResizeNearestNeighbor>();
    std::vector<int32_t> pixels(to[1] * to[2]);
    for (int64_t i = 0; i < std::ssize(pixels); ++i) {
      pixels[i] = static_cast<int32_t>(op.source(i / to[2], from[1], to[1]) * from[2] +
                                       op.source(i % to[2], from[2], to[2]));
    }
    const Slot indices = Slot::constant(device.table(pixels));
    return at_work_sizes(device, kernel_name(device, "nearest", input), [&](int grain) {
      return std::vector{gather_launch(device, input, {from[0], from[1] * from[2], from[3]},
                                       std::ssize(pixels), indices, DType::kInt32, grain)};
    });
  };
  return Claim{{&node}, {node.input(0)}, {}, request.preparing(recipes)};
}

}  // namespace oned::opencl
