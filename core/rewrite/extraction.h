#pragma once

#include <span>

#include "core/ir/model.h"

namespace oned {

/// Some operators of one graph, in their order, with the values that go in and come out.
struct Region {
  std::vector<const Node*> nodes;
  /// All that the nodes read and do not write, but for constants and variables.
  std::vector<const Value*> inputs;
  std::vector<const Value*> outputs;
};

/// What `nodes` read and do not write, but for constants and variables, in the order of first use.
std::vector<const Value*> free_values(std::span<const Node* const> nodes);

/// A model of its own for a region of `model`, with the constants that it reads and the subgraphs
/// that it calls. Tensors keep their names.
Model extract(const Model& model, const Region& region);

}  // namespace oned
