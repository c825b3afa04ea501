#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Prints a model's latency, and what each of its operators takes.
void run_profile(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
