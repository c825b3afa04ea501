#pragma once

#include "core/ir/operator.h"

namespace oned {

/// The custom operator `def` with the attributes in `options`. Those that it lacks keep their
/// defaults. Fails if the bytes are malformed.
Operator read_custom_operator(const OpDef& def, const Bytes& options);
Bytes write_custom_options(const Operator& op);

}  // namespace oned
