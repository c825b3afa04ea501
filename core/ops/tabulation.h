#pragma once

#include <array>

#include "core/ir/graph.h"

namespace oned {

/// What the reference kernel of a function of one operand makes of each byte.
std::array<uint8_t, 256> tabulate(const Node& node);
/// The same for bytes or int16, in the order of their bits. Further operands are single constants.
Bytes tabulate_elements(const Node& node);

}  // namespace oned
