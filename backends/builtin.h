#pragma once

#include "core/runtime/backends.h"

namespace oned {

/// `cpu`, then `reference`. `opencl` and the plug-ins are spare, and none of them is opened yet.
/// It reads ONED_CPU_ISA, ONED_OPENCL_DEVICE and ONED_PLUGIN_DIR, and warns on standard error of
/// what it skips.
Backends builtin_backends();

/// The same, made once for the process.
const Backends& installed_backends();

}  // namespace oned
