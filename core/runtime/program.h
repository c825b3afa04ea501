#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "core/ir/model.h"
#include "core/runtime/backends.h"
#include "core/runtime/plan_cache.h"
#include "core/runtime/routine.h"
#include "core/runtime/tuning.h"
#include "core/runtime/weight_cache.h"

namespace oned {

class Placer;
class Plan;
class Stage;
class StagedRoutine;

enum class ExecutorKind {
  /// The tasks one after another, in the model's order.
  kLinear,
  /// One at a time, whichever is ready.
  kDataflow,
  /// All that are ready, side by side.
  kParallel,
};

struct ProgramOptions {
  int threads = 1;
  /// Gives every operator a task of its own, so that an observer can see every value.
  bool observable = false;
  /// The subgraph that sessions run until they select another.
  int entry = 0;
  ExecutorKind executor = ExecutorKind::kLinear;
  /// Gives every operator a task of its own, as when measuring them.
  bool unfused = false;
  /// Chooses the operators' backends. Without one, each goes to the first that claims it.
  std::shared_ptr<const Placer> placer;
  /// Sees each new plan, under the program's lock. If it throws, the run fails.
  std::function<void(const Plan&)> on_plan;
  /// From an earlier Session::tune().
  Tuning tuning;
};

/// A model that is ready to run on some backends. Sessions on any thread may share it, and with it
/// the plans and the packed weights.
class Program {
 public:
  /// `model` must outlive the program and stay unchanged. Fails, listing them all, if the entry
  /// reaches operators that cannot run.
  Program(const Model& model, Backends backends, ProgramOptions options = {});
  ~Program();

  const Model& model() const { return model_; }
  const Graph& graph() const { return model_.graphs[options_.entry]; }
  const ProgramOptions& options() const { return options_; }
  const Backends& backends() const { return backends_; }

  /// The plan of the entry's first segment, which for a static model is the only one. Fails if the
  /// inputs' number, types or shapes are wrong.
  std::shared_ptr<const Plan> plan_for(std::span<const TensorView> inputs) const;

  /// What it has made of the model's constants so far, by folding and packing.
  size_t derived_bytes() const;

  /// A routine, and its first stage. Both last as long as the program.
  struct Start {
    StagedRoutine& routine;
    Stage& stage;
  };
  /// Fails like the constructor.
  Start entry(int graph) const;
  /// For the subgraph in place `which` of a routine's control flow operator.
  Start callee(const Node& call, int which) const;
  /// The plan for a stage's key. Null if the stage has just been replaced: ask its successor.
  std::shared_ptr<const Plan> plan_for(StagedRoutine& routine, Stage& stage, const PlanKey& key,
                                       std::span<const Binding> bindings) const;

 private:
  Purpose purpose() const { return options_.observable ? Purpose::kObserving : Purpose::kRunning; }

  const Model& model_;
  Backends backends_;
  ProgramOptions options_;
  mutable std::mutex mutex_;
  mutable WeightCache weights_;
  /// By call, or null for an entry, and by subgraph.
  mutable std::map<std::pair<const Node*, int>, std::unique_ptr<StagedRoutine>> routines_;
};

/// Fails unless every operator has a reference kernel for its types, and lists those without.
void require_runnable(const Graph& graph);
/// The same, but the backends may supply the others.
void require_runnable(const Graph& graph, const Backends& backends);
/// For all that a subgraph reaches.
void require_runnable(const Model& model, int entry, const Backends& backends);

/// Fails if the inputs' number, types or shapes are wrong. Allocates nothing otherwise.
void check_inputs(const Graph& graph, std::span<const TensorView> inputs);

}  // namespace oned
