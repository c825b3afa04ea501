#include "core/pipeline/step.h"

#include <algorithm>
#include <optional>

#include "core/base/error.h"
#include "core/ops/random.h"
#include "core/pipeline/bench_step.h"
#include "core/pipeline/check_step.h"
#include "core/pipeline/codegen_step.h"
#include "core/pipeline/compare_step.h"
#include "core/pipeline/compile_steps.h"
#include "core/pipeline/dataset_step.h"
#include "core/pipeline/doctor_trial.h"
#include "core/pipeline/eval_step.h"
#include "core/pipeline/exec_time_step.h"
#include "core/pipeline/export_step.h"
#include "core/pipeline/import_step.h"
#include "core/pipeline/infer_step.h"
#include "core/pipeline/inspect_step.h"
#include "core/pipeline/model_load_step.h"
#include "core/pipeline/optimize_step.h"
#include "core/pipeline/pack_step.h"
#include "core/pipeline/partition_step.h"
#include "core/pipeline/profile_step.h"
#include "core/pipeline/quantize_step.h"
#include "core/pipeline/resize_step.h"
#include "core/runtime/backend.h"
#include "core/runtime/backends.h"

namespace oned {
namespace {

struct StepRunner {
  std::string_view command;
  void (*run)(const Step&, const Backends&, Reporter&);
};

// clang-format off
constexpr StepRunner kRunners[] = {
    {"bench", run_bench},
    {"check", run_check},
    {"codegen", run_codegen},
    {"compare", run_compare},
    {"compile-measure", run_measure},
    {"compile-survey", run_survey},
    {"create-quant-dataset", run_create_dataset},
    {"doctor-trial", run_trial},
    {"eval", run_eval},
    {"exec_time", run_show_times},
    {"exec_time-export", run_export_times},
    {"exec_time-import", run_import_times},
    {"exec_time-reset", run_reset_times},
    {"exec_time-show", run_show_times},
    {"export", run_export},
    {"export-tflite", run_export},
    {"import", run_import},
    {"import-bcq", run_import},
    {"import-caffe", run_import},
    {"import-caffe2", run_import},
    {"import-onnx", run_import},
    {"import-tf", run_import},
    {"import-tflite", run_import_tflite},
    {"infer", run_infer},
    {"inspect", run_inspect},
    {"model-load", run_model_load},
    {"optimize", run_optimize},
    {"pack", run_pack},
    {"partition", run_partition},
    {"profile", run_profile},
    {"quantize", run_quantize},
    {"resize", run_resize},
};
// clang-format on

}  // namespace

void run_step(const Step& step, const Backends& backends, Reporter& reporter) {
  const auto* runner = std::ranges::find(kRunners, step.command, &StepRunner::command);
  if (runner == std::end(kRunners)) {
    fail_as(ErrorKind::kUsage, "there is no step '", step.command, "'");
  }
  // These compare runs with each other, or put their numbers into an artifact.
  constexpr std::string_view kRepeatable[] = {"compare", "compile-measure", "optimize", "quantize"};
  std::optional<RepeatableRandomness> randomness;
  if (std::ranges::count(kRepeatable, step.command) > 0) randomness.emplace();
  runner->run(step, backends.configured({.cache_folder = step.cache_folder}), reporter);
}

}  // namespace oned
