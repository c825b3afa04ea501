#pragma once

#include <string>
#include <vector>

#include "server/worker_main.h"

namespace oned {

/// Runs as the daemon or as one of its workers, as the command line says. Returns the exit status.
int run_program(const std::vector<std::string>& words, const Engine& engine);

}  // namespace oned
