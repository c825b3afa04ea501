#include "backends/common/operands.h"

#include <numeric>

#include "core/ir/builder.h"
#include "core/ir/evaluation.h"
#include "core/ops/movement.h"
#include "core/ops/rearrangement.h"
#include "core/ops/repetition.h"
#include "core/ops/slicing.h"
#include "core/ops/strided_offset.h"

namespace oned {

static bool has_one_grid(const TensorType& type) {
  const std::vector<int64_t>& zeros = type.quantization.zero_point;
  const auto [min, max] = integer_range(type.dtype);
  return zeros.size() == 1 && min <= zeros[0] && zeros[0] <= max;
}

bool is_quantized_byte(const TensorType& type) {
  return (type.dtype == DType::kInt8 || type.dtype == DType::kUInt8) && has_one_grid(type);
}

bool is_float_or_quantized(const TensorType& type) {
  return is_float_or_byte(type) || (type.dtype == DType::kInt16 && has_one_grid(type));
}

bool is_float_or_byte(const TensorType& type) {
  return type.dtype == DType::kFloat32 || is_quantized_byte(type);
}

Affine affine_of(const TensorType& type) {
  return type.is_quantized() ? type.quantization.affine() : Affine{};
}

float finite_scale(double scale) { return static_cast<float>(std::min(scale, 0x1p60)); }

Bytes tabulate_elements(const Node& node) {
  TensorType from = node.input(0)->type, to = node.output()->type;
  from.shape = to.shape = {int64_t{1} << 8 * element_size(from.dtype)};
  Buffer all(from.bytes());
  const auto count_up = [](auto elements) { std::iota(elements.begin(), elements.end(), 0); };
  from.dtype == DType::kInt16 ? count_up(all.as<uint16_t>()) : count_up(all.as<uint8_t>());
  Graph graph;
  Builder builder(graph);
  std::vector<Value*> inputs = {builder.constant({from, std::move(all).freeze()})};
  for (const Value* other : node.inputs().subspan(1)) {
    inputs.push_back(
        builder.constant({{other->dtype(), {}, other->type.quantization}, *other->data}));
  }
  return fold(*builder.add_node(node.op, inputs, {to}))[0].data;
}

std::array<uint8_t, 256> tabulate(const Node& node) {
  std::array<uint8_t, 256> table;
  std::ranges::copy(tabulate_elements(node).as<uint8_t>(), table.begin());
  return table;
}

StridedBox permuted(const Dims& dims, const Dims& permutation) {
  StridedBox box;
  for (const int64_t axis : permutation) {
    box.dims.push_back(dims[axis]);
    box.strides.push_back(dims.strides()[axis]);
  }
  return box;
}

StridedBox source_box(const Node& node) {
  const Dims in = node.input(0)->shape().dims(), out = node.output()->shape().dims();
  const auto operand = [&](int i) { return to_dims(node.input(i)->view()); };
  if (node.as<Transpose>()) return permuted(in, to_permutation(node.input(1)->view(), in.size()));
  if (node.as<Slice>()) return Slice::region(in, operand(1), operand(2)).within(in);
  if (const auto* op = node.as<StridedSlice>())
    return op->region(in, operand(1), operand(2), operand(3)).within(in);
  if (node.as<BroadcastTo>()) return {out, broadcast_strides(in, out.size())};
  if (node.as<DepthToSpace>()) {
    const int64_t block = out[1] / in[1];
    return permuted({in[0] * in[1], in[2], block, block * out[3]}, {0, 2, 1, 3});
  }
  const int64_t block = in[1] / out[1];
  return permuted({out[0] * out[1], block, out[2], block * in[3]}, {0, 2, 1, 3});
}

}  // namespace oned
