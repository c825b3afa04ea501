#pragma once

// What `profile` has measured, and its two printed forms.

#include "core/pipeline/run_options.h"
#include "core/runtime/task_timing.h"

namespace oned {

struct Explanation {
  /// Of the task's operators in the model.
  std::vector<size_t> indices;
  /// By backend.
  std::map<std::string, double> predicted_ms;
  std::string reason;
};

struct Profile {
  int threads = 1;
  ExecutorKind executor = ExecutorKind::kLinear;
  std::vector<double> sorted_ms;
  std::vector<TaskTime> tasks;
  /// One for each task, or none.
  std::vector<Explanation> explanations;
  /// Reading the model, preparing it and the first run, and what these add to the process at most.
  double first_answer_ms = 0;
  int64_t memory_bytes = 0;

  double min() const { return sorted_ms.front(); }
  double median() const {
    return (sorted_ms[(sorted_ms.size() - 1) / 2] + sorted_ms[sorted_ms.size() / 2]) / 2;
  }
  /// The least time that 99% of the runs stay within.
  double p99() const { return sorted_ms[divide_up(sorted_ms.size() * 99, 100) - 1]; }
};

std::string profile_json(const Profile& profile);
std::string profile_table(const Profile& profile);

}  // namespace oned
