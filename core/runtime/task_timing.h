#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/runtime/operator_key.h"
#include "core/runtime/tuning.h"

namespace oned {

class Plan;
struct Watcher;

/// What one task took in a run, over all the times that it ran. A task is an operator, several that
/// a backend fused, or a copy between a device and the host.
struct TaskTime {
  /// Of its last operator, or of the tensor that it copies.
  std::string name;
  /// The operators' types, joined by '+', or UPLOAD or DOWNLOAD.
  std::string type;
  std::string backend;
  std::string kernel;
  double ms = 0;
  /// Why it runs on that backend, if a placer chose or an operator fell back.
  std::string reason;
  /// The model's operators that it runs, less those without outputs. None for a copy.
  std::vector<const Node*> nodes;
  /// Of all its operators, with the shapes that they had first.
  std::vector<OperatorKey> keys;
  /// How often its kernel ran in a run.
  int64_t calls = 0;
  int64_t copied_bytes = 0;
};

/// All but the kernel and the measurements.
TaskTime describe_task(const Plan& plan, size_t task);

/// Runs a model once, always on the same inputs and state.
using WatchedRun = std::function<void(const Watcher&)>;

/// Times each task's variants within whole runs, and leaves the fastest chosen.
Tuning tune_variants(const WatchedRun& run);

/// Each task's median time over `runs` runs, in the order in which they first ran.
std::vector<TaskTime> median_task_times(const WatchedRun& run, int runs);
/// The same for each variant of each task, with at least `runs` runs of it. A task's variants
/// follow each other. It leaves any of them chosen.
std::vector<TaskTime> median_variant_times(const WatchedRun& run, int runs);

}  // namespace oned
