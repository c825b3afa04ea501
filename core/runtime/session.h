#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/thread_pool.h"
#include "core/runtime/program.h"

namespace oned {

class LinearExecutor;

/// Sees a value of the program's graph with its elements, which last only for the call.
using Observer = std::function<void(const Value& value, const TensorView& elements)>;

/// What one task of the plan took. A task is an operator, or several that a backend fused.
struct TaskTime {
  /// Of its last operator.
  std::string name;
  /// Such as "CONV_2D", or "CONV_2D+ADD".
  std::string type;
  std::string backend;
  std::string kernel;
  double ms = 0;
};

/// Runs a program, one call at a time, with buffers and threads of its own.
class Session {
 public:
  explicit Session(std::shared_ptr<const Program> program);
  ~Session();

  /// Inputs are raw: their quantization parameters are not looked at. The outputs last until the
  /// next call. Nothing is allocated while the inputs' shapes stay the same.
  std::span<const TensorView> run(std::span<const TensorView> inputs);

  /// Also shows `observer` each input, and each operator's output. Needs an observable program.
  std::span<const TensorView> run(std::span<const TensorView> inputs, const Observer& observer);

  /// Times each task's variants within whole runs, and keeps the fastest for inputs of these
  /// shapes. Variants give the same results.
  void tune(std::span<const TensorView> inputs);

  /// Each task's median time over `runs` runs.
  std::vector<TaskTime> time_tasks(std::span<const TensorView> inputs, int runs);

 private:
  void load(std::span<const TensorView> inputs);

  std::shared_ptr<const Program> program_;
  ThreadPool pool_;
  std::unique_ptr<LinearExecutor> executor_;
};

std::vector<TensorView> views_of(std::span<const Tensor> tensors);

/// Runs a model once.
std::vector<Tensor> run_model(const Model& model, std::span<const Tensor> inputs,
                              const Backends& backends, int threads = 1);

/// Seeded inputs for a graph. Unknown sizes become `unknown_size`.
std::vector<Tensor> random_inputs(const Graph& graph, uint64_t seed = 1, int64_t unknown_size = 1);

}  // namespace oned
