#pragma once

// How a model's subgraphs call each other.

#include <vector>

#include "core/ir/model.h"

namespace oned {

/// The runtime prepares a subgraph once for each chain of calls that leads to it.
constexpr int64_t kMaxCallChains = 100'000;

/// The subgraphs that the node runs, in the order of its attributes.
std::vector<int> called_graphs(const Node& node);

/// `entry` and all that it calls, however indirectly, each once.
std::vector<const Graph*> reachable_graphs(const Model& model, int entry);

/// Fails on a call whose subgraph is absent or has other ports, on recursion, and past the limits.
void verify_calls(const Model& model);

/// Forgets the recorded sizes that calls do not bear out, so that no pass relies on them: files
/// may give a tensor that grows in a loop the shape of its first iteration.
void widen_across_calls(Model& model);

/// Applies the shape rule anew. It leaves the recorded shapes of what only a run can tell.
void reinfer_shapes(Node& node);

}  // namespace oned
