#include "core/runtime/task.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace oned {
namespace {

Task task_for(const Node& node, const Backends& backends, Fusion fusion,
              const Preparation& preparation) {
  const std::string& first_choice = backends.entries().front().name;
  const auto is_empty = [](const Value* value) { return value->type.elements() == 0; };
  if (std::ranges::all_of(node.outputs(), is_empty) && !node.has_effects()) {
    return {first_choice, {.nodes = {&node}}};
  }
  if (node.op.def().kind == OpKind::kReshapes && !node.input(0)->data) {
    return {first_choice, {.nodes = {&node}, .inputs = {node.input(0)}}, {}, /*is_alias=*/true};
  }
  for (const auto& [name, backend] : backends.entries()) {
    if (std::optional<Claim> claim = backend->claim(node, fusion)) {
      Variants variants = with_context(node, [&] { return claim->prepare(preparation); });
      return {name, std::move(*claim), std::move(variants)};
    }
  }
  fail("no backend runs ", node);
}

}  // namespace

std::vector<Task> schedule(const Graph& graph, const Backends& backends, Fusion fusion,
                           const Preparation& preparation) {
  // Backwards, since a claim reaches back from its last operator and runs in that one's place.
  std::vector<Task> tasks;
  std::unordered_set<const Node*> taken;
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (taken.contains(&node)) continue;
    const Task& task = tasks.emplace_back(task_for(node, backends, fusion, preparation));
    taken.insert(task.claim.nodes.begin(), task.claim.nodes.end());
  }
  std::ranges::reverse(tasks);
  return tasks;
}

}  // namespace oned
