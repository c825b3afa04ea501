#include "core/import/common/problems.h"

#include "core/base/error.h"
#include "core/base/names.h"

namespace oned {

void Problems::require_none(std::string_view what) const {
  std::string list;
  for (const auto& [problem, names] : nodes_)
    list += concat("\n  ", names.size(), " x ", problem, " (", first_names(names), ')');
  require(list.empty(), "these ", what, " cannot be imported:", list);
}

}  // namespace oned
