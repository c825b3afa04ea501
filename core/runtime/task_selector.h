#pragma once

#include <map>
#include <unordered_set>

#include "core/runtime/placer.h"
#include "core/runtime/task.h"

namespace oned {

/// Collects the backends' claims on a static graph, and takes some that cover each operator once.
class TaskSelector {
 public:
  using Nodes = std::unordered_set<const Node*>;

  /// See Segment for `probed` and `supplied`.
  TaskSelector(const Backends& backends, Fusion fusion, Nodes probed = {}, Nodes supplied = {})
      : backends_(backends),
        fusion_(fusion),
        probed_(std::move(probed)),
        supplied_(std::move(supplied)) {}

  bool can_run(const Backends::Entry& backend, const Node& node) const;
  /// The task of the first backend that claims the node, not yet prepared.
  Task task_for(const Node& node, const Placement& placement = {}) const;
  /// In execution order, and without copies.
  std::vector<Task> select(const Graph& graph, const Placement& placement) const;
  /// Keeps the task's operators off its backend from now on.
  void refuse(const Task& task, const std::string& why);

 private:
  struct Offer {
    std::optional<Claim> claim;
    const Device* device = nullptr;
    std::string why_not;
    bool is_fault = false;
  };

  std::vector<const Backends::Entry*> candidates(const Node& node,
                                                 const Placement& placement) const;
  Offer offer(const Backends::Entry& backend, const Node& node, Fusion fusion) const;
  bool may_join(const Node& node, const Backends::Entry& backend, const Offer& fused,
                const Placement& placement) const;
  void keep_reshapes_on_devices(std::vector<Task>& tasks) const;

  const Backends& backends_;
  Fusion fusion_;
  Nodes probed_;
  Nodes supplied_;
  std::map<std::pair<const Node*, std::string>, std::string> refusals_;
};

}  // namespace oned
