#pragma once

// The programs that run on the client's side, with no shell in between.

#include "core/base/child_process.h"
#include "core/options/invocation.h"

namespace oned {

/// Ours, with what the step's cfg file adds.
Environment environment_for(const Invocation& step);

/// Its errors show after its name, as in ONE. Fails with its exit status. An interrupt reaches it.
void run_here(std::vector<std::string> words, const Environment& environment);

/// The step's --post_process as a command, or nothing. Fails if this machine has no Python.
std::vector<std::string> post_process_of(const Invocation& step);

}  // namespace oned
