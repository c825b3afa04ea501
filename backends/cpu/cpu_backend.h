#pragma once

#include <memory>

#include "backends/cpu/kernels/table.h"
#include "core/runtime/backend.h"

namespace oned {

/// Tuned kernels for the fastest instruction set that this CPU has.
std::shared_ptr<const Backend> make_cpu_backend();
/// The fastest of those whose floats are the same on every CPU.
std::shared_ptr<const Backend> make_exact_cpu_backend();
std::shared_ptr<const Backend> make_cpu_backend(const cpu::KernelTable& table);
/// With `bfloat`, which may be null, for the jobs that ask for it.
std::shared_ptr<const Backend> make_cpu_backend(const cpu::KernelTable& table,
                                                const cpu::BfloatKernels* bfloat);

}  // namespace oned
