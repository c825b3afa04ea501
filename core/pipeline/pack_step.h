#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Leaves an nnpackage in a folder named after the model.
void run_pack(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
