#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Converts a model to TFLite, or fails with the list of what TFLite cannot hold.
void run_export(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
