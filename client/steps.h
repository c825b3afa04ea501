#pragma once

#include "client/daemon_locator.h"
#include "core/options/invocation.h"

namespace oned {

/// Runs a step as a job on the daemon, shows what it reports, and writes its outputs and its log.
void run_on_daemon(const Invocation& invocation, const DaemonLocator& locator, bool verbose);

}  // namespace oned
