#pragma once

#include <unordered_map>
#include <unordered_set>

#include "core/runtime/backends.h"
#include "core/runtime/stage.h"

namespace oned {

/// The operators that can run from a stage on without another look at the data, as a graph with
/// static shapes. Its inputs are the stage's, and its outputs are the values that outlast it.
struct Segment {
  Graph graph;
  /// The routine's value that each of the graph's stands for.
  std::unordered_map<const Value*, const Value*> origins;
  /// Operators whose output shapes come from a probe, and not from constants that a backend can
  /// see.
  std::unordered_set<const Node*> probed;
  /// Operators without a reference kernel, which a backend supplies.
  std::unordered_set<const Node*> supplied;

  /// The routine's operator to run afterwards, if any: control flow, or the read of a variable of
  /// unknown shape.
  const Node* call = nullptr;
  /// The routine's operators that are done after that.
  std::vector<bool> done;
  /// If there are any, the stage must be extended by them, and this segment is of no use.
  Needs unmet;
};

Segment cut_segment(const Stage& stage, std::span<const Binding> bindings,
                    const Backends& backends);

}  // namespace oned
