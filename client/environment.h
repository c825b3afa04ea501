#pragma once

#include "core/options/invocation.h"

namespace oned {

/// Gives a step that runs a model the runtime's settings in this program's environment, unless its
/// cfg file has them. Those that ask for a trace or a graph become its options, since only the
/// client knows where files go.
void add_environment(Invocation& step);

}  // namespace oned
