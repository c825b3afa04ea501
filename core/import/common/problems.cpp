#include "core/import/common/problems.h"

#include "core/base/error.h"
#include "core/base/names.h"

namespace oned {

void Problems::add(const std::string& problem, const std::string& node) {
  // A loop's body is lowered more than once.
  if (seen_.emplace(problem, node).second) nodes_[problem].push_back(node);
}

void Problems::require_none(std::string_view what) const {
  std::string list;
  for (const auto& [problem, names] : nodes_)
    list += concat("\n  ", names.size(), " x ", problem, " (", first_names(names), ')');
  require(list.empty(), "these ", what, " cannot be imported:", list);
}

}  // namespace oned
