#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Runs the model that `onecc doctor` sends, and prints its output and the backends that made it.
void run_trial(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
