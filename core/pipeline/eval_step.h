#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Runs a model on every sample, and scores its outputs against labels, or saves them, or both.
void run_eval(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
