#pragma once

#include "core/pipeline/run_options.h"

namespace oned {

/// Leaves the step's "save_package": the model, with settings that make it run as it has just run.
void save_tuned_package(const Step& step, const ModelToRun& model, const Tuning& tuning);

}  // namespace oned
