#pragma once

#include "client/daemon_locator.h"
#include "core/base/reporter.h"

namespace oned {

/// `onecc status`.
void show_status(const DaemonLocator& locator, bool as_json, Reporter& reporter);

/// `onecc shutdown`. Returns once the daemon has gone.
void shut_down(const DaemonLocator& locator, Reporter& reporter);

}  // namespace oned
