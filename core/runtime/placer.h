#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "core/ir/graph.h"
#include "core/runtime/backends.h"

namespace oned {

struct Choice {
  std::string backend;
  /// For the user.
  std::string reason;
};

/// An operator that is left out, or that its backend declines, goes to the first that claims it.
using Placement = std::unordered_map<const Node*, Choice>;

struct PlacementRequest {
  /// A segment, so its shapes are static.
  const Graph& graph;
  const Backends& backends;
  /// The model's operator that one of the graph's stands for. Null if it has no outputs.
  std::function<const Node*(const Node&)> original;
  /// It may open the backend's driver.
  std::function<bool(const Backends::Entry&, const Node&)> can_run;
};

/// Chooses backends for the operators of each segment that a program plans.
class Placer {
 public:
  virtual ~Placer() = default;
  virtual Placement place(const PlacementRequest& request) const = 0;
};

}  // namespace oned
