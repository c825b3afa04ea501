#include <algorithm>

#include "core/import/onnx/call.h"
#include "core/import/onnx/scope.h"
#include "core/ir/builder.h"

namespace oned::onnx {
namespace {

const SourceGraph& graph_in(Call& c, const char* name) {
  const SourceAttribute* attribute = c.attribute(name);
  require(attribute && attribute->graph, "attribute ", name, " is missing");
  return *attribute->graph;
}

Values lower_branch(Scope& scope, const SourceGraph& source) {
  Values results = scope.lower(source, names_of(source.outputs));
  require(std::ranges::count(results, nullptr) == 0, "a branch has nodes that cannot be imported");
  return results;
}

/// Appends a subgraph whose inputs are the values of `names` that are not constant.
int64_t add_subgraph(Call& c, const SourceGraph& source, const std::set<std::string>& names) {
  Graph graph;
  graph.name = source.name;
  Emitter emitter(graph);
  Scope scope(c.scope.import, emitter);
  for (const std::string& name : names) {
    const Value* outer = c.scope.find(name);
    scope.define(name, outer->data ? emitter.constant(outer->tensor())
                                   : Builder(graph).input(name, outer->type));
  }
  for (Value* result : lower_branch(scope, source)) add_output(emitter, result);
  graph.remove_dead();
  c.scope.import.model.graphs.push_back(std::move(graph));
  return std::ssize(c.scope.import.model.graphs) - 1;
}

/// A type that holds both.
TensorType either(const TensorType& a, const TensorType& b) {
  require(a.shape.has_rank() && b.shape.has_rank() && a.shape.rank() == b.shape.rank(),
          "its branches differ in rank; --input_shapes may settle which one runs");
  TensorType type = a;
  for (int axis = 0; axis < a.shape.rank(); ++axis) {
    if (!a.shape[axis].same_as(b.shape[axis])) type.shape[axis] = Dim::unknown();
  }
  return type;
}

Values branch(Call& c, Emitter& e) {
  const SourceGraph &yes = graph_in(c, "then_branch"), &no = graph_in(c, "else_branch");
  Value* condition = e.reshape(c.in(), Dims{});
  require(condition->dtype() == DType::kBool && yes.outputs.size() == no.outputs.size(),
          "its condition or its branches are invalid");
  if (condition->is_constant()) {
    Scope inner(c.scope.import, e, &c.scope);
    return lower_branch(inner, integer_at(condition->view(), 0) != 0 ? yes : no);
  }

  std::set<std::string> names = free_names(yes);
  names.merge(free_names(no));
  Values inputs = {condition};
  for (const std::string& name : names) {
    if (!c.scope.find(name)->data) inputs.push_back(c.scope.find(name));
  }
  const int64_t first = add_subgraph(c, yes, names), second = add_subgraph(c, no, names);
  const std::vector<Graph>& graphs = c.scope.import.model.graphs;
  std::vector<TensorType> types(yes.outputs.size());
  for (size_t i = 0; i < types.size(); ++i)
    types[i] = either(graphs[first].outputs()[i]->type, graphs[second].outputs()[i]->type);
  return e.emit_many("IF", inputs,
                     {{"then_subgraph_index", first}, {"else_subgraph_index", second}}, types);
}

constexpr Lowering kLowerings[] = {
    {"If", branch, "branches of one rank, unless the condition is constant"},
};

}  // namespace

std::span<const Lowering> control_lowerings() { return kLowerings; }

}  // namespace oned::onnx
