#include "core/partition/partitioner.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/ops/call_graph.h"
#include "core/ops/control_flow.h"
#include "core/rewrite/extraction.h"

namespace oned {
namespace {

/// The most specific first.
std::vector<std::string_view> keys_of(const Node& node, Assignments::Key key) {
  constexpr int32_t kCustomCode = 32;
  if (key == Assignments::Key::kOperatorName) return {node.name()};
  const auto* opaque = node.as<Opaque>();
  const bool is_custom =
      opaque ? opaque->builtin_code == kCustomCode : node.op.def().custom != Custom::kNo;
  return is_custom ? std::vector<std::string_view>{node.op.name(), "CUSTOM"}
                   : std::vector{node.op.name()};
}

const std::string& backend_of(const Node& node, const Assignments& assignments) {
  for (const std::string_view key : keys_of(node, assignments.key)) {
    const auto entry = assignments.entries.find(key);
    if (entry != assignments.entries.end()) return entry->second.backend;
  }
  return assignments.default_backend;
}

void require_own_names(const Graph& graph) {
  std::set<std::string_view> names;
  for (const Value& value : graph.values()) {
    if ((value.data || value.is_variable) && !value.is_graph_output()) continue;
    require(!value.name.empty(), "a tensor has no name, and parts connect by name");
    require(names.insert(value.name).second, "several tensors are named '", value.name,
            "', and parts connect by name");
  }
}

/// Whether it reaches a table or a variable that other operators may reach too.
bool shares_state(const Model& model, const Node& node) {
  const auto is_state = [](const Value* value) {
    return value &&
           (value->dtype() == DType::kResource || (value->is_variable && !value->has_one_use()));
  };
  if (node.as<CallOnce>() || std::ranges::any_of(node.inputs(), is_state) ||
      std::ranges::any_of(node.outputs(), is_state)) {
    return true;
  }
  for (const int callee : called_graphs(node)) {
    for (const Graph* graph : reachable_graphs(model, callee)) {
      if (std::ranges::count(graph->values(), DType::kResource, &Value::dtype) > 0) return true;
    }
  }
  return false;
}

class Partitioner {
 public:
  Partitioner(const Model& model, const Assignments& assignments)
      : model_(model), graph_(model.main()), assignments_(assignments) {}

  std::vector<Part> run() {
    require_own_names(graph_);
    for (const Node& node : graph_.nodes()) place(node);
    if (backends_.empty()) backends_.push_back(assignments_.default_backend);
    gather_state();
    std::vector<Region> regions(backends_.size());
    for (const Node& node : graph_.nodes()) regions[places_[&node]].nodes.push_back(&node);
    std::vector<Part> parts;
    for (size_t place = 0; place < regions.size(); ++place) {
      find_ports(regions[place], place);
      parts.push_back({backends_[place], extract(model_, regions[place])});
    }
    return parts;
  }

 private:
  /// What a part reads from outside is what its first operator reads, so no two wait for each
  /// other.
  void place(const Node& node) {
    const std::string& backend = backend_of(node, assignments_);
    std::set<size_t> sources;
    bool may_join = true;
    for (const Value* input : free_values(std::array{&node})) {
      if (input->producer() != nullptr) {
        sources.insert(places_[input->producer()]);
      } else {
        may_join = backend == assignments_.default_backend;
      }
    }
    may_join = may_join && sources.size() == 1 && backends_[*sources.begin()] == backend;
    places_[&node] = may_join ? *sources.begin() : backends_.size();
    if (!may_join) backends_.push_back(backend);
  }

  /// Each part has state of its own, so all parts from the first to the last that use any become
  /// one.
  void gather_state() {
    std::map<size_t, const Node*> users;
    for (const Node& node : graph_.nodes()) {
      if (shares_state(model_, node)) users.emplace(places_[&node], &node);
    }
    if (users.size() < 2) return;
    const size_t first = users.begin()->first, last = users.rbegin()->first;
    for (const Node& node : graph_.nodes()) {
      size_t& place = places_[&node];
      if (place <= first) continue;
      require(place > last || backends_[place] == backends_[first], *users.begin()->second, " and ",
              *users.rbegin()->second, " may share state, so they and all between them need one ",
              "backend, but ", node, " is assigned to ", backends_[place]);
      place -= std::min(place, last) - first;
    }
    backends_.erase(backends_.begin() + first + 1, backends_.begin() + last + 1);
  }

  /// The graph's own ports come first, in their order.
  void find_ports(Region& region, size_t place) {
    const std::vector<const Value*> read = free_values(region.nodes);
    for (const Value* input : graph_.inputs()) {
      const bool is_stray = input->uses().empty() || input->is_graph_output();
      if (std::ranges::count(read, input) > 0 || (is_stray && place == 0)) {
        region.inputs.push_back(input);
      }
    }
    std::ranges::copy_if(read, std::back_inserter(region.inputs), &Value::producer);

    for (const Value* output : graph_.outputs()) {
      const size_t home = output->producer() ? places_[output->producer()] : 0;
      if (home == place && std::ranges::count(region.outputs, output) == 0) {
        region.outputs.push_back(output);
      }
    }
    const auto is_elsewhere = [&](const Use& use) { return places_[use.node] != place; };
    for (const Node* node : region.nodes) {
      for (const Value* output : node->outputs()) {
        if (!output->is_graph_output() && std::ranges::any_of(output->uses(), is_elsewhere)) {
          region.outputs.push_back(output);
        }
      }
    }
  }

  const Model& model_;
  const Graph& graph_;
  const Assignments& assignments_;
  /// By part.
  std::vector<std::string> backends_;
  std::unordered_map<const Node*, size_t> places_;
};

}  // namespace

std::vector<Part> partition(const Model& model, const Assignments& assignments) {
  Model live = model.clone();
  live.main().remove_dead();
  return Partitioner(live, assignments).run();
}

std::vector<std::string> idle_keys(const Model& model, const Assignments& assignments) {
  std::set<std::string_view> used;
  for (const Node& node : model.main().nodes()) {
    for (const std::string_view key : keys_of(node, assignments.key)) used.insert(key);
  }
  std::vector<std::string> idle;
  for (const auto& [key, entry] : assignments.entries) {
    if (!used.contains(key)) idle.push_back(key);
  }
  return idle;
}

}  // namespace oned
