#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Gives the model's inputs the shapes in "input_shapes", and all other tensors those that follow.
void run_resize(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
