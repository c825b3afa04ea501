#pragma once

#include <string>
#include <unordered_set>

#include "core/ir/model.h"
#include "core/quantize/scheme.h"

namespace oned {

/// A model made ready for quantizing, and what each of its operators allows.
class FloatModel {
 public:
  /// Folds the constants, and gives each use of one a value of its own, since each may need other
  /// integers. Fails unless this is a float model.
  explicit FloatModel(const Model& original);

  const Model& model() const { return model_; }
  /// The operators that read or write floats, of all subgraphs in order.
  const std::vector<const Node*>& nodes() const { return nodes_; }

  /// Whether it has nothing to quantize: it passes floats to a subgraph, a variable, a loop's
  /// list or another type, or it works on sizes or on the flags of a mask.
  bool stays_as_it_is(const Node& node) const;
  /// Why it has no form in an integer scheme; empty if it has.
  std::string obstacle(const Node& node, const Scheme& scheme) const;
  /// Whether it may hold the minus infinity of an attention mask, so that it has no useful range.
  bool is_masked(const Value* value) const { return masked_.contains(value); }

 private:
  void trace_masks_and_sizes(const Graph& graph);

  Model model_;
  std::vector<const Node*> nodes_;
  std::unordered_set<const Value*> masked_;
  /// Between integer flags and a mask. Samples without padding would give them no range.
  std::unordered_set<const Node*> mask_makers_;
  /// Computed from shapes and constants alone.
  std::unordered_set<const Value*> sizes_;
  std::unordered_set<const Value*> not_finite_;
};

}  // namespace oned
