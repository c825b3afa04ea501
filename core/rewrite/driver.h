#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/ir/model.h"
#include "core/rewrite/pass.h"

namespace oned {

/// A near match that is still in the model.
struct Decline {
  std::string_view pass;
  std::string node;
  std::string_view reason;
};

struct RewriteReport {
  /// How often each pass fired, for those that did.
  std::map<std::string_view, int64_t> fired;
  std::vector<Decline> declines;
};

/// Removes dead code from every graph, and applies the passes until none applies. On one node,
/// earlier passes go first. Nodes with effects are never offered to a rule. Inputs and outputs keep
/// their names, order and types. Fails, naming them, if passes undo each other.
RewriteReport apply_passes(Model& model, std::span<const Pass> passes);

}  // namespace oned
