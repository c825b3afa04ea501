#include <sys/resource.h>

#include <chrono>

#include "backends/builtin.h"
#include "core/base/text.h"
#include "core/pipeline/step.h"
#include "core/runtime/backend.h"
#include "server/program.h"

int main(int argc, char** argv) {
  using namespace oned;
  const Backends backends = builtin_backends();
  Engine engine = {.run_step = [&](const Step& step, Reporter& reporter) {
    const auto start = std::chrono::steady_clock::now();
    run_step(step, backends, reporter);
    const auto taken = (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    reporter.detail(concat("the step took ", taken, " ms, and at most ", usage.ru_maxrss >> 10,
                           " MiB of memory"));
  }};
  engine.device_of = [&](const std::string& name) {
    return backends.find(name)->backend->identity();
  };
  engine.runtime = &backends;
  for (const Backends::Entry& entry : backends.all()) engine.backends.push_back(entry.name);
  return run_program({argv + 1, argv + argc}, engine);
}
