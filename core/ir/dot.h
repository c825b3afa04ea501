#pragma once

#include <string>

#include "core/ir/model.h"

namespace oned {

/// For Graphviz: a box for each port and operator, with the constants inside their operators.
std::string to_dot(const Model& model);

}  // namespace oned
