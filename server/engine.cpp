#include "server/engine.h"

#include <sys/resource.h>

#include <chrono>

#include "core/base/text.h"
#include "core/runtime/backend.h"
#include "core/runtime/backends.h"

namespace oned {

Engine make_engine(const Backends& backends, StepTable steps) {
  Engine engine = {.run_step = [&backends, steps](const Step& step, Reporter& reporter) {
    const auto start = std::chrono::steady_clock::now();
    steps(step, backends, reporter);
    const auto taken = (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    reporter.detail(concat("the step took ", taken, " ms, and at most ", usage.ru_maxrss >> 10,
                           " MiB of memory"));
  }};
  engine.device_of = [&backends](const std::string& name) {
    return backends.find(name)->backend->identity();
  };
  engine.runtime = &backends;
  for (const Backends::Entry& entry : backends.all()) engine.backends.push_back(entry.name);
  return engine;
}

}  // namespace oned
