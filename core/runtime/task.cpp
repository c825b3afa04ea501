#include "core/runtime/task.h"

#include <algorithm>
#include <ranges>

namespace oned {

Task task_for(const Node& node, const Backends& backends, Fusion fusion) {
  const std::string& first_choice = backends.entries().front().name;
  const auto is_empty = [](const Value* value) { return value->type.elements() == 0; };
  if (!node.has_effects()) {
    if (std::ranges::all_of(node.outputs(), is_empty)) return {first_choice, {.nodes = {&node}}};
    if (node.op.def().kind == OpKind::kReshapes && !node.input(0)->data) {
      return {first_choice, {.nodes = {&node}, .inputs = {node.input(0)}}, {}, /*is_alias=*/true};
    }
  }
  for (const auto& [name, backend, exact] : backends.entries()) {
    if (std::optional<Claim> claim = backend->claim(node, fusion)) return {name, std::move(*claim)};
  }
  fail("no backend runs ", node);
}

std::vector<Task> schedule(const Graph& graph, const Backends& backends, Fusion fusion,
                           const std::unordered_set<const Node*>& for_fallback) {
  const Backends fallback({backends.entries().back()});
  const auto must_stay = [&](const Node* node) {
    return node->has_effects() || for_fallback.contains(node);
  };
  // Backwards, since a claim reaches back from its last operator and runs in that one's place.
  std::vector<Task> tasks;
  std::unordered_set<const Node*> taken;
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (taken.contains(&node)) continue;
    Task task = task_for(node, for_fallback.contains(&node) ? fallback : backends, fusion);
    if (std::any_of(task.claim.nodes.begin(), task.claim.nodes.end() - 1, must_stay)) {
      task = task_for(node, backends, Fusion::kForbidden);
    }
    taken.insert(task.claim.nodes.begin(), task.claim.nodes.end());
    tasks.push_back(std::move(task));
  }
  std::ranges::reverse(tasks);
  return tasks;
}

}  // namespace oned
