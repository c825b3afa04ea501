#pragma once

#include <functional>

#include "core/pipeline/step.h"

namespace oned {
namespace v1 {
class JobEvent;
}

/// Does a step's work. Throws Error.
using StepFunction = std::function<void(const Step&, Reporter&)>;

/// The compiler and runtime that a daemon offers. Its functions are called in workers only.
struct Engine {
  /// The default first.
  std::vector<std::string> backends;
  StepFunction run_step;
  /// A backend's device, or nothing for the host's CPU. Throws Error if it cannot run here.
  std::function<std::string(const std::string& backend)> device_of;
  /// For served models. The daemon's own process uses only those that need no driver.
  const Backends* runtime = nullptr;
};

/// The only argument of an `oned` that the daemon has started as a worker.
inline constexpr char kWorkerFlag[] = "--worker";
/// Where a worker finds its end of the socket pair.
inline constexpr int kWorkerSocket = 3;

v1::JobEvent log_event(Severity severity, std::string_view line);

/// Waits for one assignment and runs it. Its process group ends when the daemon's end closes.
[[noreturn]] void run_worker(const Engine& engine);

}  // namespace oned
