#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Checks, warms and tunes a model, and leaves what served_description.h names in `step.outputs`.
void run_model_load(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
