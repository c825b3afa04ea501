#include "core/import/onnx/importer.h"

#include <algorithm>

#include "core/import/onnx/scope.h"
#include "core/ir/builder.h"
#include "core/ir/verifier.h"
#include "core/ops/call_graph.h"
#include "core/ops/conversion.h"

namespace oned::onnx {
namespace {

/// ONE's spelling has `_` for `.`, `:` and `/`.
std::string own_spelling(const std::string& typed, const std::vector<std::string>& names,
                         std::string_view what) {
  if (std::ranges::count(names, typed) > 0) return typed;
  for (const std::string& name : names) {
    std::string plain = name;
    std::ranges::replace_if(plain, [](char c) { return c == '.' || c == ':' || c == '/'; }, '_');
    if (plain == typed) return name;
  }
  fail("it has no ", what, " '", typed, "'", names.size() <= 8 ? ", only " + join(names) : "");
}

/// The ports with these names, or else `usual`. A port has a type if the file gives one.
std::vector<SourcePort> chosen_ports(const SourceGraph& source,
                                     const std::vector<std::string>& typed,
                                     const std::vector<SourcePort>& usual) {
  if (typed.empty()) return usual;
  std::vector<std::string> names = names_of(source.inputs);
  for (const auto& [name, tensor] : source.initializers) names.push_back(name);
  for (const SourceNode& node : source.nodes)
    names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  std::erase(names, "");
  std::vector<SourcePort> ports;
  for (const std::string& word : typed) {
    SourcePort port{own_spelling(word, names, "tensor")};
    require(std::ranges::count(ports, port.name, &SourcePort::name) == 0, "'", word,
            "' is named twice");
    for (const auto* known : {&source.described, &source.outputs, &source.inputs}) {
      const auto found = std::ranges::find(*known, port.name, &SourcePort::name);
      if (found != known->end()) port = *found;
    }
    ports.push_back(port);
  }
  return ports;
}

void pin_shapes(std::span<Value* const> ports, const std::map<std::string, Shape>& shapes,
                const std::string& what) {
  std::vector<std::string> names;
  for (const Value* port : ports) names.push_back(port->name);
  for (const auto& [typed, shape] : shapes) {
    require(!typed.empty() || ports.size() == 1, "--", what, "_shapes must name its ", what,
            "s, among ", join(names));
    Value& port =
        *ports[typed.empty()
                   ? 0
                   : std::ranges::find(names, own_spelling(typed, names, what)) - names.begin()];
    require(!port.shape().conflicts_with(shape), what, " '", port.name, "' has shape ",
            port.shape(), ", which cannot become ", shape);
    port.type.shape = unify(shape, port.shape());
  }
}

/// The weights decide, since int8 ones must be symmetric in TFLite.
DType byte_type_of(const SourceGraph& source) {
  std::set<DType> types;
  for (const auto& [name, tensor] : source.initializers) {
    if (tensor.type.shape.rank() >= 2) types.insert(tensor.type.dtype);
  }
  return types.contains(DType::kUInt8) && !types.contains(DType::kInt8) ? DType::kUInt8
                                                                        : DType::kInt8;
}

/// A graph with these inputs, while it is lowered.
struct MainGraph {
  MainGraph(const SourceGraph& source, const std::vector<SourcePort>& inputs,
            const ImportOptions& options)
      : import{options, byte_type_of(source)} {
    import.model.graphs.emplace_back();  // Subgraphs go in after this place.
    graph.name = source.name;
    for (const auto& [name, type] : inputs) {
      require(type.has_value(), "input '", name,
              "' is not a tensor of numbers or booleans that circle has");
      with_context("input '" + name + "'", [&, &type = type] { verify(*type); });
      Builder(graph).input(name, *type);
    }
    pin_shapes(graph.inputs(), options.input_shapes, "input");
    for (Value* input : graph.inputs()) scope.define(input->name, scope.widened(input));
  }

  Import import;
  Graph graph;
  Emitter emitter{graph};
  Scope scope{import, emitter};
};

/// Where the file does not describe a tensor at which it is cut, the part before the cut tells.
void complete_types(const SourceGraph& source, std::vector<SourcePort>& inputs) {
  const auto is_complete = [](const SourcePort& port) {
    return port.type && port.type->shape.has_rank();
  };
  if (std::ranges::all_of(inputs, is_complete)) return;
  const ImportOptions plain;
  MainGraph before(source, source.inputs, plain);
  for (SourcePort& port : inputs) {
    if (is_complete(port)) continue;
    const Value* value = before.scope.lower(source, {port.name})[0];
    if (value == nullptr && port.type) continue;
    require(value != nullptr, "the file does not give the type of '", port.name,
            "', and the nodes before it cannot be imported");
    const bool is_float32 = value->dtype() == DType::kFloat32;
    port.type = {is_float32 ? before.scope.find(port.name).float_type : value->dtype(),
                 value->shape()};
  }
}

void require_enough_inputs(const SourceGraph& source, const std::vector<SourcePort>& inputs,
                           const std::vector<SourcePort>& outputs) {
  const std::vector<std::string> given = names_of(inputs);
  std::set<std::string> needed;
  for (const SourcePort& output : outputs) needed.insert(output.name);
  std::for_each(source.nodes.rbegin(), source.nodes.rend(), [&](const SourceNode& node) {
    const auto is_needed = [&](const std::string& name) {
      return !name.empty() && needed.contains(name) && std::ranges::count(given, name) == 0;
    };
    if (std::ranges::any_of(node.outputs, is_needed))
      needed.insert(node.inputs.begin(), node.inputs.end());
  });
  for (const SourcePort& input : source.inputs) {
    require(!needed.contains(input.name) || std::ranges::count(given, input.name) > 0,
            "the outputs need input '", input.name, "' too, which --input_arrays leaves out");
  }
}

std::optional<Tensor> as_halves(const Value& value) {
  constexpr int64_t kLeastElements = 256;
  if (!value.is_constant() || value.dtype() != DType::kFloat32 ||
      value.type.elements() < kLeastElements)
    return std::nullopt;
  std::vector<uint16_t> halves;
  for (const float number : value.data->as<float>()) {
    halves.push_back(float_to_half(number));
    if (half_to_float(halves.back()) != number) return std::nullopt;
  }
  return Tensor{{DType::kFloat16, value.shape()}, Bytes::of(halves)};
}

}  // namespace

Imported import_model(const Bytes& file, const ImportOptions& options) {
  SourceGraph source = with_functions_inlined(read_source(file, options.folder));
  std::vector<SourcePort> inputs = chosen_ports(source, options.inputs, source.inputs);
  const std::vector<SourcePort> outputs = chosen_ports(source, options.outputs, source.outputs);
  if (options.inputs.empty()) {
    replace_idioms(source);  // An idiom could reach across a cut.
  } else {
    complete_types(source, inputs);
    require_enough_inputs(source, inputs, outputs);
  }

  MainGraph main(source, inputs, options);
  const Values results = main.scope.lower(source, names_of(outputs));
  main.import.problems.require_none();
  for (size_t i = 0; i < results.size(); ++i) {
    const auto& [name, type] = outputs[i];
    Value* result = results[i];
    if (result->dtype() == DType::kFloat32) {
      const bool is_declared = type && working_type(type->dtype) == DType::kFloat32;
      result =
          main.emitter.cast(result, is_declared ? type->dtype : main.scope.find(name).float_type);
      if (result != results[i] && results[i]->name == name) results[i]->name += "/float32";
    }
    add_output(main.emitter, result)->name = name;
  }
  pin_shapes(main.graph.outputs(), options.output_shapes, "output");
  main.graph.remove_dead();
  Model& model = main.import.model;
  model.graphs[0] = std::move(main.graph);
  verify_calls(model);
  return {std::move(model), main.import.has_halves};
}

void store_halves(Model& model) {
  for (Graph& graph : model.graphs) {
    Node* first = graph.nodes().empty() ? nullptr : graph.node_list().front();
    for (Value* value : graph.value_list()) {
      const std::optional<Tensor> halves =
          value->is_graph_output() ? std::nullopt : as_halves(*value);
      if (!halves) continue;
      Builder builder(graph, first);
      graph.replace_uses(
          value, builder.add(Dequantize{}, {builder.constant(*halves, value->name + "/float16")}));
    }
    graph.remove_dead();
  }
}

}  // namespace oned::onnx
