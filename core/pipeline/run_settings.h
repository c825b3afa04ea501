#pragma once

#include "core/pipeline/step_files.h"
#include "core/runtime/placers.h"
#include "core/runtime/tuning.h"

namespace oned {

/// How a job runs its model. Flags beat the client's environment, which beats the package's
/// configuration.
struct RunSettings {
  /// Warns of the settings that it does not apply. `name` is the model's, for messages.
  RunSettings(const Step& step, const std::string& name, const LoadedModel& loaded,
              const Backends& available, Reporter& reporter);

  /// Whether `auto` chooses.
  bool is_automatic() const { return !default_backend && !rules && !use_scheduler; }

  /// For the operators that no rule places.
  std::optional<Choice> default_backend;
  std::shared_ptr<const RulePlacer> rules;
  /// Those that BACKENDS names.
  std::vector<std::string> listed;
  /// Whether to measure those, or else all, before running.
  bool records_times = false;
  bool use_scheduler = false;
  ExecutorKind executor = ExecutorKind::kLinear;
  std::optional<int> threads;
  bool float16 = false;
  bool bfloat16 = false;
  Tuning tuning;
  bool strict = false;
  bool logs = false;
};

std::string_view executor_name(ExecutorKind executor);

}  // namespace oned
