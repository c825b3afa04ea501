#pragma once

#include "core/runtime/backends.h"

namespace oned {

/// `cpu`, then `reference`.
Backends builtin_backends();

}  // namespace oned
