#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "core/base/text.h"

namespace oned {

/// As in 'a', 'b', 'c', ... A message stays short however many nodes share a problem.
inline std::string first_names(std::span<const std::string> names) {
  constexpr size_t kShown = 3;
  return concat('\'', join(names.first(std::min(names.size(), kShown)), "', '"),
                names.size() > kShown ? "', ..." : "'");
}

}  // namespace oned
