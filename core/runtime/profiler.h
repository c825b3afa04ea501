#pragma once

// The measurements that the scheduler lives on.

#include "core/runtime/placers.h"
#include "core/runtime/task_timing.h"

namespace oned {

/// A model to measure, on inputs that it takes.
struct Workload {
  const Model& model;
  /// The default ones, and the spare.
  Backends backends;
  /// Without a placer.
  ProgramOptions options;
  std::span<const TensorView> inputs;
  /// Whether to choose among the kernels' variants first.
  bool tunes = true;
};

/// The time of each operator on `backend`, or on the one that it falls back to, and if the backend
/// has a device, of copying each tensor there and back.
std::vector<ExecTimes::Sample> measure_operators(const Workload& workload,
                                                 const std::string& backend);

/// The time of each variant of each operator's kernel, over `runs` runs, or if that is 0, over as
/// many as are quick.
std::vector<TaskTime> measure_variants(const Workload& workload, const std::string& backend,
                                       int runs);

/// Races the default backend against each candidate that may beat it and against HEFT's mixed plan.
/// Another backend must be clearly faster than the default to win, and the mixed plan than all.
ExecTimes::Verdict choose_plan(const Workload& workload, const CostModel& costs,
                               const std::vector<std::string>& candidates);

/// The name of the mixed plan in a verdict's times.
inline constexpr char kMixedPlan[] = "mixed plan";

/// Null unless the plan is mixed. Each operator's reason is `reason`.
std::shared_ptr<const Placer> placer_for(const ExecTimes::Verdict& verdict, const Model& model,
                                         const std::string& reason);

}  // namespace oned
