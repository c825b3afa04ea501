#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Runs a model on .npy tensors, and leaves output_<i>.npy.
void run_infer(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
