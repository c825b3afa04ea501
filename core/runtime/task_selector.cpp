#include "core/runtime/task_selector.h"

#include <algorithm>
#include <ranges>

#include "core/runtime/device.h"

namespace oned {
namespace {

bool is_empty(const Value* value) { return value->type.elements() == 0; }

bool is_alias(const Node& node) {
  return node.op.def().kind == OpKind::kReshapes && !node.input(0)->data && !node.has_effects();
}

/// Why no device is offered the node, or null.
const char* ties_to_the_host(const Node& node) {
  if (node.has_effects() && !node.as<Opaque>()) return "the operator has state";
  for (const std::span<Value* const> values : {node.inputs(), node.outputs()}) {
    for (const Value* value : values) {
      if (value == nullptr) continue;
      if (value->is_variable) return "the operator has state";
      if (value->dtype() == DType::kString || value->dtype() == DType::kResource ||
          !has_fixed_size(value->dtype())) {
        return "only numbers can lie on a device";
      }
      if (is_empty(value)) return "one of the operator's tensors is empty";
    }
  }
  return nullptr;
}

Task make_task(const std::string& backend, Claim claim, const Device* device = nullptr) {
  const std::span<Value* const> outputs = claim.nodes.back()->outputs();
  return {.backend = backend,
          .claim = std::move(claim),
          .results = {outputs.begin(), outputs.end()},
          .device = device};
}

}  // namespace

std::vector<const Backends::Entry*> TaskSelector::candidates(const Node& node,
                                                             const Placement& placement) const {
  std::vector<const Backends::Entry*> found;
  const auto add = [&](const Backends::Entry* entry) {
    if (entry == nullptr || std::ranges::count(found, entry) > 0) return;
    if (!supplied_.contains(&node) || entry->backend->supplies(node)) found.push_back(entry);
  };
  if (const auto choice = placement.find(&node); choice != placement.end()) {
    add(backends_.find(choice->second.backend));
  }
  for (const Backends::Entry& entry : backends_.entries()) add(&entry);
  if (supplied_.contains(&node)) {
    for (const Backends::Entry& entry : backends_.all()) add(backends_.find(entry.name));
  }
  return found;
}

TaskSelector::Offer TaskSelector::offer(const Backends::Entry& backend, const Node& node,
                                        Fusion fusion) const {
  if (const auto refusal = refusals_.find({&node, backend.name}); refusal != refusals_.end()) {
    return {.why_not = refusal->second, .is_fault = true};
  }
  if (probed_.contains(&node) && &backend != &backends_.entries().back()) {
    return {.why_not = "the operator's shape depends on the data"};
  }
  try {
    const Device* device = backend.backend->device();
    if (const char* tie = device != nullptr ? ties_to_the_host(node) : nullptr) {
      return {.why_not = tie};
    }
    std::optional<Claim> claim = backend.backend->claim(node, fusion);
    if (!claim) return {.why_not = backend.backend->why_not(node)};
    return {std::move(claim), device};
  } catch (const Error& error) {
    return {.why_not = error.what(), .is_fault = true};
  }
}

bool TaskSelector::can_run(const Backends::Entry& backend, const Node& node) const {
  if (supplied_.contains(&node) && !backend.backend->supplies(node)) return false;
  return is_alias(node) || std::ranges::all_of(node.outputs(), is_empty) ||
         offer(backend, node, Fusion::kForbidden).claim;
}

/// A fused claim must not take an operator away from a backend that comes first for it.
bool TaskSelector::may_join(const Node& node, const Backends::Entry& backend, const Offer& fused,
                            const Placement& placement) const {
  if (node.has_effects() || probed_.contains(&node) || supplied_.contains(&node) ||
      refusals_.contains({&node, backend.name}) || (fused.device && ties_to_the_host(node))) {
    return false;
  }
  if (is_alias(node)) return true;
  for (const Backends::Entry* rival : candidates(node, placement)) {
    if (rival == &backend) return true;
    if (can_run(*rival, node)) return false;
  }
  return false;
}

Task TaskSelector::task_for(const Node& node, const Placement& placement) const {
  const std::vector<const Backends::Entry*> backends = candidates(node, placement);
  require(!backends.empty(), "no backend runs ", node);
  const auto choice = placement.find(&node);
  const bool is_placed = choice != placement.end() && choice->second.backend == backends[0]->name;
  const auto explained = [&](Task task) {
    if (is_placed) task.reason = choice->second.reason;
    return task;
  };
  if (node.op.def().kind != OpKind::kStateful && std::ranges::all_of(node.outputs(), is_empty)) {
    return explained(make_task(backends[0]->name, {.nodes = {&node}}));
  }
  if (is_alias(node)) {
    Task task = make_task(backends[0]->name, {.nodes = {&node}, .inputs = {node.input(0)}});
    task.kind = TaskKind::kAlias;
    return task;
  }

  std::optional<Fallback> fallback;
  for (const Backends::Entry* backend : backends) {
    Offer best = offer(*backend, node, fusion_);
    const auto joins = [&](const Node* it) { return may_join(*it, *backend, best, placement); };
    if (best.claim && !std::all_of(best.claim->nodes.begin(), best.claim->nodes.end() - 1, joins)) {
      best = offer(*backend, node, Fusion::kForbidden);
    }
    if (best.claim) {
      Task task = make_task(backend->name, std::move(*best.claim), best.device);
      task.fallback = std::move(fallback);
      return explained(std::move(task));
    }
    if (!fallback) fallback = {backend->name, best.why_not, best.is_fault};
  }
  fail(node, " cannot run on ", fallback->wanted, ": ", fallback->why);
}

std::vector<Task> TaskSelector::select(const Graph& graph, const Placement& placement) const {
  // Backwards, since a claim reaches back from its last operator and runs in that one's place.
  std::vector<Task> tasks;
  Nodes taken;
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (taken.contains(&node)) continue;
    const Task& task = tasks.emplace_back(task_for(node, placement));
    taken.insert(task.claim.nodes.begin(), task.claim.nodes.end());
  }
  std::ranges::reverse(tasks);
  keep_reshapes_on_devices(tasks);
  return tasks;
}

void TaskSelector::keep_reshapes_on_devices(std::vector<Task>& tasks) const {
  std::unordered_map<const Value*, const Task*> writers;
  for (Task& task : tasks) {
    if (task.kind == TaskKind::kAlias && writers.contains(task.claim.inputs[0])) {
      const Task& writer = *writers[task.claim.inputs[0]];
      const Node& node = task.last_node();
      if (writer.device->is_same_layout(node.input(0)->type, node.output()->type)) {
        task.backend = writer.backend;
        task.device = writer.device;
      } else if (Offer copy = offer(*backends_.find(writer.backend), node, Fusion::kForbidden);
                 copy.claim) {
        task = make_task(writer.backend, std::move(*copy.claim), copy.device);
      }
    }
    if (task.device == nullptr) continue;
    for (const Value* output : task.outputs()) writers[output] = &task;
  }
}

void TaskSelector::refuse(const Task& task, const std::string& why) {
  for (const Node* node : task.claim.nodes) refusals_.emplace(std::pair(node, task.backend), why);
}

}  // namespace oned
