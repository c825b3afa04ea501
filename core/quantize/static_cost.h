#pragma once

// Estimates of time and size for a search, which must not depend on the machine. The unit is one
// multiply-add in float32.

#include "core/quantize/calibration.h"

namespace oned {

using Records = std::unordered_map<const Value*, Record>;

double operator_cost(const Node& node, const Scheme& scheme, const Records& records);
double conversion_cost(const Value& value, const Records& records);

}  // namespace oned
