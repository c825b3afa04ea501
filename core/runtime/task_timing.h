#pragma once

#include <functional>
#include <string>
#include <vector>

namespace oned {

class Node;
struct Watcher;

/// What one task took in a run, over all the times that it ran. A task is an operator, or several
/// that a backend fused.
struct TaskTime {
  /// Of its last operator.
  std::string name;
  /// Such as "CONV_2D", or "CONV_2D+ADD".
  std::string type;
  std::string backend;
  std::string kernel;
  double ms = 0;
  /// Why it runs on that backend, if a placer chose or an operator fell back.
  std::string reason;
  /// The scheduler's estimate, or 0.
  double predicted_ms = 0;
  /// The model's operators that it runs. None for a copy.
  std::vector<const Node*> nodes;
};

/// Runs a model once, always on the same inputs and state.
using WatchedRun = std::function<void(const Watcher&)>;

/// Leaves each executor that the run meets with the fastest variants of its kernels.
void tune_variants(const WatchedRun& run);

/// Each task's median time over `runs` runs.
std::vector<TaskTime> median_task_times(const WatchedRun& run, int runs);

}  // namespace oned
