#pragma once

#include <limits>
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

/// One firing of a rule, or one run of a pass on the whole model.
struct Rewrite {
  /// Among those that apply_passes() was given.
  const Pass* pass;
  int graph = 0;
  /// The root's operator and first output. Empty for a pass on the whole model.
  std::string_view op;
  std::string tensor;
};

struct RewriteReport {
  /// How often each pass fired, for those that did.
  std::map<std::string_view, int64_t> fired;
  std::vector<Decline> declines;
  /// In the order in which they were made, which is the same each time.
  std::vector<Rewrite> rewrites;
};

/// Removes dead code from every graph, and applies the passes until none applies, or until `limit`
/// rewrites are made. On one node, earlier passes go first. Unless a pass alters them, inputs and
/// outputs keep their names, order and types. Fails, naming them, if passes undo each other.
RewriteReport apply_passes(Model& model, std::span<const Pass> passes,
                           size_t limit = std::numeric_limits<size_t>::max());

}  // namespace oned
