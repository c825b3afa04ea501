#include "core/ops/tabulation.h"

#include <numeric>

#include "core/ir/builder.h"
#include "core/ir/evaluation.h"

namespace oned {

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

}  // namespace oned
