#pragma once

#include <memory>

#include "core/pipeline/step.h"
#include "core/runtime/program.h"

namespace oned {

/// Compiles the step's `model` for its "backend" and "threads" options.
std::shared_ptr<const Program> compile_for(const Step& step, const Model& model,
                                           const Backends& backends);

}  // namespace oned
