#pragma once

#include "core/pipeline/step.h"

namespace oned {

void run_compare(const Step& step, const Backends& backends, Reporter& reporter);

}  // namespace oned
