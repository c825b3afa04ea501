#pragma once

#include "core/ir/model.h"

namespace oned {

/// Moves the transposes to channels-first down the graph, until they cancel those ahead of the next
/// convolution or meet an operator that needs that order.
void settle_layout(Model& model);

}  // namespace oned
