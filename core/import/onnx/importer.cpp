#include "core/import/onnx/importer.h"

#include <algorithm>

#include "core/import/onnx/scope.h"
#include "core/ir/builder.h"
#include "core/ir/verifier.h"
#include "core/ops/call_graph.h"

namespace oned::onnx {
namespace {

/// Later ones may give an operator another meaning.
constexpr int kNewestOpset = 29;

void pin_shapes(std::vector<SourcePort>& inputs, const std::map<std::string, Shape>& shapes) {
  for (const auto& [name, shape] : shapes) {
    const auto port = name.empty() && inputs.size() == 1
                          ? inputs.begin()
                          : std::ranges::find(inputs, name, &SourcePort::name);
    require(port != inputs.end(), "--input_shapes must name its inputs, among ",
            join(names_of(inputs)));
    require(!port->type->shape.conflicts_with(shape), "input '", port->name, "' has shape ",
            port->type->shape, ", which cannot become ", shape);
    port->type->shape = shape;
  }
}

}  // namespace

Model import_model(const Bytes& file, const ImportOptions& options) {
  auto [opset, source] = read_source(file);
  require(opset <= kNewestOpset, "operator set ", opset, " is newer than ", kNewestOpset,
          ", the last that is supported");
  for (const SourcePort& input : source.inputs) {
    require(input.type.has_value(), "input '", input.name,
            "' is not a tensor of numbers or booleans that circle has");
    with_context("input '" + input.name + "'", [&] { verify(*input.type); });
  }
  pin_shapes(source.inputs, options.input_shapes);

  Import import{opset};
  import.model.graphs.emplace_back();  // Branches go in after this place.
  Graph main;
  main.name = source.name;
  Emitter emitter(main);
  Scope scope(import, emitter);
  for (const auto& [name, type] : source.inputs) {
    scope.define(name, scope.widened(Builder(main).input(name, *type)));
  }
  const std::vector<std::string> names =
      options.outputs.empty() ? names_of(source.outputs) : options.outputs;
  const Values results = scope.lower(source, names);
  import.problems.require_none();

  for (size_t i = 0; i < results.size(); ++i) {
    const auto port = std::ranges::find(source.outputs, names[i], &SourcePort::name);
    Value* result = results[i];
    if (port != source.outputs.end() && port->type &&
        working_type(port->type->dtype) == result->dtype()) {
      result = emitter.cast(result, port->type->dtype);
      if (result != results[i] && results[i]->name == names[i]) results[i]->name += "/float32";
    }
    add_output(emitter, result)->name = names[i];
  }
  main.remove_dead();
  import.model.graphs[0] = std::move(main);
  verify_calls(import.model);
  return std::move(import.model);
}

}  // namespace oned::onnx
