#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/ir/shape.h"

namespace oned {

/// Reads --input_shapes: "[1,2],[3,4]", or with names "a[1,2],b[3,4]". Fails as bad usage.
std::vector<std::pair<std::string, Shape>> parse_shapes(const std::string& written);

}  // namespace oned
