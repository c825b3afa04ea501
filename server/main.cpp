#include "backends/builtin.h"
#include "core/pipeline/step.h"
#include "server/engine.h"
#include "server/program.h"

int main(int argc, char** argv) {
  using namespace oned;
  const Backends backends = builtin_backends();
  return run_program({argv + 1, argv + argc}, make_engine(backends, run_step));
}
