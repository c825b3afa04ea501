#pragma once

#include "core/options/flags.h"

namespace oned {

/// Names the files that a step writes beside its output, where the user has not.
void add_side_outputs(const Command& command, Arguments& arguments);

}  // namespace oned
