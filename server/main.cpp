#include "backends/builtin.h"
#include "core/pipeline/step.h"
#include "server/program.h"

int main(int argc, char** argv) {
  using namespace oned;
  const Backends backends = builtin_backends();
  Engine engine = {.run_step = [&](const Step& step, Reporter& reporter) {
    run_step(step, backends, reporter);
  }};
  for (const Backends::Entry& entry : backends.entries()) engine.backends.push_back(entry.name);
  return run_program({argv + 1, argv + argc}, engine);
}
