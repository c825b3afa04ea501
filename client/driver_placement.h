#pragma once

#include "client/daemon_locator.h"
#include "core/options/invocation.h"

namespace oned {

/// A step, and where it runs.
struct PlacedStep {
  enum class Place { kDaemon, kFarm, kHere };

  Invocation step;
  Place place = Place::kDaemon;
  /// For kHere: the driver and its words.
  std::vector<std::string> program;
  /// What runs here once the step has succeeded, or nothing.
  std::vector<std::string> post_process;
  /// For both programs.
  std::map<std::string, std::string> environment;
};

/// Finds each step's driver: on the daemon, else in its farm, else on this machine. A call to one
/// of the daemon's becomes the step "driver". All that are missing are thrown together.
std::vector<PlacedStep> place_steps(const std::vector<Invocation>& steps,
                                    const DaemonLocator& locator, Reporter& reporter);

}  // namespace oned
