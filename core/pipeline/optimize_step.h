#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Applies the passes that the step's switches name, and with "auto" those of `--auto`.
void run_optimize(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
