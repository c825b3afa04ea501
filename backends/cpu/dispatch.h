#pragma once

#include <string_view>
#include <vector>

#include "backends/cpu/kernels/table.h"

namespace oned::cpu {

/// The tables that this CPU can run, fastest first.
std::vector<const KernelTable*> native_tables();
/// The one of that name, or if that is empty, the fastest. Fails if this CPU has none such.
const KernelTable& native_table(std::string_view name);

/// The table, or its stand-in, whose floats are the same on every CPU.
const KernelTable& exact_form(const KernelTable* table);

/// Those that go with the table on this CPU, or null.
const BfloatKernels* native_bfloat_kernels(const KernelTable& table);

}  // namespace oned::cpu
