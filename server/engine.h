#pragma once

#include "server/worker_main.h"

namespace oned {

using StepTable = void (*)(const Step&, const Backends&, Reporter&);

/// Runs `steps` on `backends`, which must outlive it, and reports each step's time and memory.
Engine make_engine(const Backends& backends, StepTable steps);

}  // namespace oned
