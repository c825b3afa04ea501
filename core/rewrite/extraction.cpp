#include "core/rewrite/extraction.h"

#include <map>
#include <unordered_map>

#include "core/ops/control_flow.h"

namespace oned {
namespace {

/// Copies in the subgraphs that `part` calls, however indirectly, and numbers them anew.
void adopt_callees(const Model& whole, Model& part) {
  std::map<int32_t, int32_t> places;
  const auto place = [&](int32_t graph) {
    const auto [entry, is_new] = places.try_emplace(graph, part.graphs.size());
    if (is_new) part.graphs.push_back(whole.graphs.at(graph).clone());
    return entry->second;
  };
  // The list grows meanwhile.
  for (size_t next = 0; next < part.graphs.size();) {
    for (Node* node : part.graphs[next++].node_list()) {
      if (const auto* branch = node->as<If>()) {
        node->op = If{place(branch->then_graph), place(branch->else_graph)};
      } else if (const auto* loop = node->as<While>()) {
        node->op = While{place(loop->condition), place(loop->body)};
      } else if (const auto* once = node->as<CallOnce>()) {
        node->op = CallOnce{place(once->graph)};
      }
    }
  }
}

}  // namespace

std::vector<const Value*> free_values(std::span<const Node* const> nodes) {
  std::vector<const Value*> values;
  std::unordered_set<const Value*> seen = {nullptr};
  for (const Node* node : nodes) {
    for (const Value* input : node->inputs()) {
      if (seen.insert(input).second && !input->data && !input->is_variable) values.push_back(input);
    }
    seen.insert(node->outputs().begin(), node->outputs().end());
  }
  return values;
}

Model extract(const Model& model, const Region& region) {
  Model part{.description = model.description};
  Graph& graph = part.graphs.emplace_back();
  graph.name = model.main().name;
  std::unordered_map<const Value*, Value*> twins = {{nullptr, nullptr}};
  const auto twins_of = [&](const auto& values) {
    std::vector<Value*> all;
    for (const Value* value : values) {
      const auto [entry, is_new] = twins.try_emplace(value);
      if (is_new) entry->second = graph.add_value(*value);
      all.push_back(entry->second);
    }
    return all;
  };
  for (Value* input : twins_of(region.inputs)) graph.add_input(input);
  for (const Node* node : region.nodes) {
    const std::vector<Value*> inputs = twins_of(node->inputs());
    graph.add_node(node->op, inputs, twins_of(node->outputs()))->encoding = node->encoding;
  }
  for (Value* output : twins_of(region.outputs)) graph.add_output(output);
  adopt_callees(model, part);
  return part;
}

}  // namespace oned
