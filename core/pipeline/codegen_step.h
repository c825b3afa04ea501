#pragma once

#include "core/pipeline/step.h"

namespace oned {

/// Leaves model.c, model.h and main.c in "output_dir", and prints the ROM and RAM that they need.
void run_codegen(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
