#pragma once

#include "client/daemon_locator.h"
#include "core/options/invocation.h"

namespace oned {

/// `eval --script`: fetches the model's outputs, and has the user's program score them here.
void run_with_script(Invocation eval, const DaemonLocator& locator, bool verbose);

}  // namespace oned
