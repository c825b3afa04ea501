#pragma once

// What --trace and --dot write.

#include "core/pipeline/run_options.h"
#include "core/runtime/session.h"

namespace oned {

/// Runs the session. If the step asks for it, a Chrome trace of that run is left as its "trace".
std::span<const TensorView> run_and_trace(const Step& step, Session& session,
                                          std::span<const TensorView> inputs);

/// The same, with the trace in that file.
std::span<const TensorView> run_traced(Session& session, std::span<const TensorView> inputs,
                                       const std::filesystem::path& file);

/// For Graphviz, with the operators that have been placed so far in their backends' colours.
std::string placement_dot(const ModelToRun& model);
/// Leaves the step's "dot" if it asks for that. The model has run.
void draw_placement(const Step& step, const ModelToRun& model);

}  // namespace oned
