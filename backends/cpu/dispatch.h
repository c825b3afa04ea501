#pragma once

#include <vector>

#include "backends/cpu/kernels/table.h"

namespace oned::cpu {

/// The tables that this CPU can run, fastest first.
std::vector<const KernelTable*> native_tables();

}  // namespace oned::cpu
