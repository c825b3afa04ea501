#pragma once

// Heterogeneous Earliest Finish Time (Topcuoglu, Hariri and Wu, 2002), on numbers alone.

#include <limits>
#include <vector>

#include "core/runtime/program.h"

namespace oned {

/// Times are in microseconds.
struct HeftProblem {
  static constexpr double kRuledOut = std::numeric_limits<double>::infinity();
  static constexpr int kInput = -1;
  /// The backend that has the inputs and needs the outputs.
  static constexpr int kHost = 0;

  struct Tensor {
    int writer = kInput;
    /// Each once, and after the writer.
    std::vector<int> readers;
    /// By source, then by destination.
    std::vector<std::vector<double>> copy_times;
    bool is_output = false;
  };

  int backends = 1;
  /// By job, then by backend. Each job has one that is not ruled out.
  std::vector<std::vector<double>> run_times;
  std::vector<Tensor> tensors;

  /// The problem in which each job that can run on `backend` must.
  HeftProblem preferring(int backend) const;
};

struct HeftOptions {
  /// Only kParallel lets backends overlap, and fills their gaps.
  ExecutorKind executor = ExecutorKind::kLinear;
  /// ONE's: weights grow with their spread, copies cost extra unless the executor is Linear, and
  /// under Parallel they occupy the host, whose times count double.
  bool penalties = true;
  /// Places each plain chain of jobs as a whole, and never does worse than one backend alone.
  bool keeps_branches = true;
};

struct HeftSchedule {
  struct Slot {
    double rank = 0;
    int backend = HeftProblem::kHost;
    double start = 0;
    double finish = 0;
  };
  /// By job.
  std::vector<Slot> slots;
  double length = 0;
};

HeftSchedule schedule_heft(const HeftProblem& problem, const HeftOptions& options);

}  // namespace oned
