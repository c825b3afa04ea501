#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Prints all that would block or slow a model. Fails as a check if anything blocks it.
void run_check(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
