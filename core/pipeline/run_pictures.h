#pragma once

// What --trace and --dot write.

#include "core/pipeline/run_options.h"
#include "core/runtime/session.h"

namespace oned {

/// Runs the session. If the step asks for it, a Chrome trace of that run is left as its "trace".
std::span<const TensorView> run_and_trace(const Step& step, Session& session,
                                          std::span<const TensorView> inputs);

/// Leaves the step's "dot" if it asks for that. The model has run.
void draw_placement(const Step& step, const ModelToRun& model);

}  // namespace oned
