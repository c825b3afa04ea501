#include <algorithm>

#include "core/import/common/subgraphs.h"
#include "core/import/onnx/call.h"
#include "core/import/onnx/scope.h"

namespace oned::onnx {
namespace {

const SourceGraph& graph_in(Call& c, const char* name) {
  const SourceAttribute* attribute = c.attribute(name);
  require(attribute && attribute->graph, "attribute ", name, " is missing");
  return *attribute->graph;
}

Values lower_graph(Call& c, Emitter& e, const SourceGraph& source, const Values& arguments = {}) {
  require(arguments.size() == source.inputs.size(), "its graph has ", source.inputs.size(),
          " inputs, but is given ", arguments.size());
  Scope scope(c.scope.import, e, &c.scope);
  for (size_t i = 0; i < arguments.size(); ++i) scope.define(source.inputs[i].name, arguments[i]);
  Values results = scope.lower(source, names_of(source.outputs));
  require(std::ranges::count(results, nullptr) == 0, "its graph has nodes that cannot be imported");
  return results;
}

Values branch(Call& c, Emitter& e) {
  const SourceGraph &yes = graph_in(c, "then_branch"), &no = graph_in(c, "else_branch");
  return emit_if(
      e, c.scope.import.model, c.in(), [&](Emitter& inner) { return lower_graph(c, inner, yes); },
      [&](Emitter& inner) { return lower_graph(c, inner, no); });
}

constexpr Lowering kLowerings[] = {
    {"If", branch},
};

}  // namespace

std::span<const Lowering> control_lowerings() { return kLowerings; }

}  // namespace oned::onnx
