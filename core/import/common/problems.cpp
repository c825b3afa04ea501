#include "core/import/common/problems.h"

#include "core/base/error.h"

namespace oned {

void Problems::add(const std::string& problem, const std::string& node) {
  // A loop's body is lowered more than once.
  if (seen_.emplace(problem, node).second) list_.add(problem, node);
}

void Problems::require_none(std::string_view what) const {
  require(list_.empty(), "these ", what, " cannot be imported:", list_.lines());
}

}  // namespace oned
