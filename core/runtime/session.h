#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/team.h"
#include "core/runtime/program.h"
#include "core/runtime/task_timing.h"

namespace oned {

class Interpreter;
class State;

/// Sees a value of the program's model with its elements, which last only for the call.
using Observer = std::function<void(const Value& value, const TensorView& elements)>;

/// Runs a program, one call at a time, with buffers, threads and state of its own.
class Session {
 public:
  explicit Session(const std::shared_ptr<const Program>& program);
  /// On a team that has as many threads as the program asks for.
  Session(std::shared_ptr<const Program> program, std::unique_ptr<Team> team);
  ~Session();

  /// Makes later calls run another subgraph, such as a signature's. All share the state.
  void select(int graph);

  /// Inputs are raw: their quantization parameters are not looked at. The outputs last until the
  /// next call, which may take them as inputs; strings may point into the inputs' characters.
  /// Nothing is allocated while the shapes repeat.
  std::span<const TensorView> run(std::span<const TensorView> inputs);

  /// Also shows `observer` each input, and each operator's output. Needs an observable program.
  std::span<const TensorView> run(std::span<const TensorView> inputs, const Observer& observer);

  /// Returns to the initial state: of variables, tables, random streams, CALL_ONCE and cancel().
  void reset();
  /// Between runs it may be exchanged for that of another session of the program.
  State& state();
  /// What its buffers on the host take.
  size_t buffer_bytes() const;
  /// Makes the current run fail before its next task, and all later ones until reset(), since the
  /// state may be half updated. Any thread may call it.
  void cancel();

  /// Times each task's variants within whole runs, and keeps the fastest for inputs of these
  /// shapes. Variants give the same results. The state stays as it was.
  Tuning tune(std::span<const TensorView> inputs);

  /// Each task's median time over `runs` runs. The state stays as it was.
  std::vector<TaskTime> time_tasks(std::span<const TensorView> inputs, int runs);

  /// A run that `watcher` drives.
  std::span<const TensorView> run_watched(std::span<const TensorView> inputs,
                                          const Watcher& watcher);
  /// For measurements: runs on these inputs, which leave the state as it was.
  WatchedRun trial(std::span<const TensorView> inputs);

 private:
  void bind_inputs(std::span<const TensorView> inputs);
  void set_outputs(std::span<const Binding> results);

  std::shared_ptr<const Program> program_;
  std::unique_ptr<Team> team_;
  std::unique_ptr<Interpreter> interpreter_;
  const Graph* graph_;

  std::vector<Binding> inputs_;
  std::vector<TensorType> output_types_;
  std::vector<TensorView> outputs_;
  /// For the inputs that were outputs of the last run, and the outputs that lie in inputs.
  std::vector<Buffer> input_copies_;
  std::vector<Buffer> output_copies_;
  std::vector<Tensor> string_copies_;
};

std::vector<TensorView> views_of(std::span<const Tensor> tensors);

/// Runs a model once.
std::vector<Tensor> run_model(const Model& model, std::span<const Tensor> inputs,
                              const Backends& backends, int threads = 1);

/// Seeded inputs for a graph. Unknown sizes become `unknown_size`.
std::vector<Tensor> random_inputs(const Graph& graph, uint64_t seed = 1, int64_t unknown_size = 1);

}  // namespace oned
