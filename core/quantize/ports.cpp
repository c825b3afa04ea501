#include "core/quantize/ports.h"

#include <map>

#include "core/ops/conversion.h"

namespace oned {
namespace {

/// float32, or the same reals under the integers of the other 8-bit type.
TensorType as_port(const TensorType& type, DType dtype) {
  if (dtype == DType::kFloat32) return {dtype, type.shape};
  TensorType port = type;
  port.dtype = dtype;
  port.quantization.zero_point[0] += integer_range(dtype).min - integer_range(type.dtype).min;
  return port;
}

void convert(Graph& graph, Value* from, Value* to, Node* before) {
  const Operator op = to->dtype() == DType::kFloat32 ? Operator(Dequantize{}) : Quantize{};
  graph.add_node(op, std::span(&from, 1), std::span(&to, 1), before);
}

}  // namespace

std::vector<DType> port_types(std::span<Value* const> ports, std::span<const DType> asked,
                              DType dtype, std::string_view option) {
  if (asked.size() > 1 && asked.size() != ports.size()) {
    fail_as(ErrorKind::kUsage, option, " has ", asked.size(), " types, but needs one, or ",
            ports.size(), " for one each");
  }
  std::vector<DType> types;
  for (size_t i = 0; i < ports.size(); ++i) {
    const Value& port = *ports[i];
    const bool is_real = port.dtype() == DType::kFloat32;
    const DType for_floats = asked.empty() ? dtype : asked[0];
    const DType type = asked.size() > 1 ? asked[i] : is_real ? for_floats : port.dtype();
    if (!is_real && type != port.dtype()) {
      fail_as(ErrorKind::kUsage, option, ": '", port.name, "' must stay ", port.dtype());
    }
    if (is_real && type != DType::kFloat32 && type != DType::kUInt8 && type != DType::kInt8) {
      fail_as(ErrorKind::kUsage, option, ": '", port.name, "' can be uint8, int8 or float32, not ",
              type);
    }
    types.push_back(type);
  }
  return types;
}

void convert_ports(Graph& graph, std::span<const DType> inputs, std::span<const DType> outputs) {
  // One value may serve several ports. Those of one type share a tensor; the others share its name.
  std::map<std::pair<const Value*, DType>, Value*> ports;
  std::map<const Value*, std::string> names;
  const auto note = [&](std::span<Value* const> values, std::span<const DType> types) {
    for (size_t i = 0; i < values.size(); ++i) {
      names[values[i]] = values[i]->name;
      if (values[i]->dtype() == types[i]) ports[{values[i], types[i]}] = values[i];
    }
  };
  note(graph.inputs(), inputs);
  note(graph.outputs(), outputs);
  const auto add_port = [&](Value* inner, DType dtype) {
    const std::string& name = names.at(inner);
    if (!ports.contains({inner, inner->dtype()}))
      inner->name = graph.fresh_name(name + "_Quantize");
    return ports[{inner, dtype}] = graph.add_value({name, as_port(inner->type, dtype)});
  };

  Node* first = graph.nodes().empty() ? nullptr : graph.node_list().front();
  for (int i = 0; i < std::ssize(inputs); ++i) {
    Value* inner = graph.inputs()[i];
    if (inner->dtype() == inputs[i]) continue;
    graph.set_input(i, add_port(inner, inputs[i]));
    convert(graph, graph.inputs()[i], inner, first);
  }
  for (int i = 0; i < std::ssize(outputs); ++i) {
    Value* inner = graph.outputs()[i];
    if (!ports.contains({inner, outputs[i]})) {
      convert(graph, inner, add_port(inner, outputs[i]), nullptr);
    }
    graph.set_use({nullptr, i}, ports.at({inner, outputs[i]}));
  }
}

}  // namespace oned
