#pragma once

#include "core/pipeline/step.h"
#include "core/rewrite/pass.h"

namespace oned {

void run_optimize(const Step& step, const Backends& backends, Reporter& reporter);

/// The same with `passes` in place of those that the step's options choose.
void optimize_with(std::span<const Pass> passes, const Step& step, const Backends& backends,
                   Reporter& reporter);

}  // namespace oned
