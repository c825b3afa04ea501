#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Prints a model's ports, operators and sizes, its text form, or a Graphviz graph.
void run_inspect(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
