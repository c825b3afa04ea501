#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Gathers the raw or .npy files that a list names into one HDF5 file of calibration samples.
void run_create_dataset(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
