#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Prints a model's ports and operators, or its text form.
void run_inspect(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
