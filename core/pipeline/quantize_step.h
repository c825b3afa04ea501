#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Calibrates a float model on "input_data", or on random data without it, and quantizes it.
void run_quantize(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
