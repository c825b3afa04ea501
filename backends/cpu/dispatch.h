#pragma once

#include <vector>

#include "backends/cpu/kernels/table.h"

namespace oned::cpu {

/// The tables that this CPU can run, fastest first.
std::vector<const KernelTable*> native_tables();

/// The table, or its stand-in, whose floats are the same on every CPU.
const KernelTable& exact_form(const KernelTable* table);

}  // namespace oned::cpu
