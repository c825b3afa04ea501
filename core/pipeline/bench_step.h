#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Times each of the "model"'s layers on each backend, in each of its kernel's variants.
void run_bench(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
