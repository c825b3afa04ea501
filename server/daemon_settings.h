#pragma once

#include "core/options/flags.h"
#include "server/daemon.h"
#include "server/worker_main.h"

namespace oned {

/// Fails as bad usage.
DaemonSettings read_settings(const Arguments& arguments, const Engine& engine);

}  // namespace oned
