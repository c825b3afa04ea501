#pragma once

#include <string>

#include "core/options/compile_plan.h"

namespace oned {

/// A commented cfg file that runs the plan. Fails as bad usage if a value has a line break.
std::string cfg_text(const CompilePlan& plan);

}  // namespace oned
