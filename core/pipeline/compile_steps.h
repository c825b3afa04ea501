#pragma once

// What `onecc compile` and `onecc init` ask of the daemon, beside the usual steps. Both print JSON.

#include "core/pipeline/step.h"

namespace oned {

/// Prints the fields of a ModelSurvey.
void run_survey(const Step& step, const Backends& backends, Reporter& reporter);

/// Prints each stage's error against "model", and its latency.
void run_measure(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
