// oned for small devices: it runs and serves circle, TFLite and nnpackage files, and compiles none.

#include <algorithm>

#include "backends/builtin.h"
#include "core/base/error.h"
#include "core/pipeline/bench_step.h"
#include "core/pipeline/exec_time_step.h"
#include "core/pipeline/infer_step.h"
#include "core/pipeline/inspect_step.h"
#include "core/pipeline/model_load_step.h"
#include "core/pipeline/profile_step.h"
#include "core/runtime/backend.h"
#include "server/engine.h"
#include "server/program.h"

namespace oned {
namespace {

struct ServingStep {
  std::string_view command;
  StepTable run;
};

// clang-format off
constexpr ServingStep kSteps[] = {
    {"bench", run_bench},
    {"exec_time", run_show_times},
    {"exec_time-export", run_export_times},
    {"exec_time-import", run_import_times},
    {"exec_time-reset", run_reset_times},
    {"exec_time-show", run_show_times},
    {"infer", run_infer},
    {"inspect", run_inspect},
    {"model-load", run_model_load},
    {"profile", run_profile},
};
// clang-format on

void run_serving_step(const Step& step, const Backends& backends, Reporter& reporter) {
  const auto* found = std::ranges::find(kSteps, step.command, &ServingStep::command);
  if (found == std::end(kSteps)) {
    fail_as(ErrorKind::kUsage, "this oned is built for serving only, and has no step '",
            step.command, "'; name a full one with --server");
  }
  found->run(step, backends.configured({.cache_folder = step.cache_folder}), reporter);
}

}  // namespace
}  // namespace oned

int main(int argc, char** argv) {
  using namespace oned;
  const Backends backends = builtin_backends();
  return run_program({argv + 1, argv + argc}, make_engine(backends, run_serving_step));
}
