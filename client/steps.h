#pragma once

#include "client/daemon_locator.h"
#include "core/base/error.h"
#include "core/options/invocation.h"

namespace oned {

/// Runs a step as a job on the daemon, shows what it reports, and writes its outputs and its log.
void run_on_daemon(const Invocation& invocation, const DaemonLocator& locator, bool verbose);

Severity to_severity(v1::LogLine::Severity severity);
/// A status that we do not know must not pass for a success when the shell cuts it to a byte.
ErrorKind to_error_kind(int exit_status);

}  // namespace oned
