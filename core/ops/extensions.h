#pragma once

#include <span>

#include "core/ir/operator.h"

namespace oned {

/// The custom operators that only oned runs, for what circle's cannot express.
std::span<const OpDef* const> extension_operators();

}  // namespace oned
