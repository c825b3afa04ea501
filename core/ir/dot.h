#pragma once

#include <functional>
#include <string>

#include "core/ir/model.h"

namespace oned {

/// One more line in an operator's box, and the name of a colour to fill it with. Or neither.
struct DotMark {
  std::string line;
  std::string_view colour;
};
using DotMarker = std::function<DotMark(const Node&)>;

/// For Graphviz: a box for each port and operator, with the constants inside their operators.
std::string to_dot(const Model& model, const DotMarker& marker = {});

}  // namespace oned
