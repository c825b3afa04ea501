#include "core/ops/extensions.h"

namespace oned {

std::span<const OpDef* const> extension_operators() { return {}; }

}  // namespace oned
