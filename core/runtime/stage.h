#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "core/runtime/plan_cache.h"
#include "core/runtime/routine.h"

namespace oned {

class Plan;

/// What a stage must look at besides its inputs' shapes, because shape rules ask for it.
struct Needs {
  /// Its plans take these inputs for constants, while they are shape-like.
  std::vector<const Value*> shown;
  /// Operators whose shapes follow from real data, as WHERE's do. Their rules run before each
  /// lookup, and the plans depend on the results alone.
  std::vector<const Node*> probed;

  bool empty() const { return shown.empty() && probed.empty(); }
};

/// Whether a tensor may be sizes, axes or paddings: few enough integers to key a plan on.
bool is_shape_like(DType dtype, const Dims& dims);

/// The shapes of a probed operator's outputs.
std::vector<TensorType> probe(const Routine& routine, const Node& node,
                              std::span<const Binding> bindings);

/// A point between a routine's segments: some operators have run, and the next segment's plan
/// depends on the values that the others read.
class Stage {
 public:
  /// `done` has a flag for each of the routine's operators.
  Stage(const Routine& routine, int number, std::vector<bool> done, Needs needs);

  const Routine& routine() const { return routine_; }
  /// Counts the routine's stages from 0.
  int number() const { return number_; }
  const std::vector<bool>& done() const { return done_; }
  const Needs& needs() const { return needs_; }

  struct Input {
    const Value* value;
    int slot;
    bool is_shown;
  };
  std::span<const Input> inputs() const { return inputs_; }

  /// Overwrites `key`. It allocates only to probe, or to grow.
  void make_key(std::span<const Binding> bindings, PlanKey& key) const;

  /// This stage, or the one that took its place when it proved to have more needs.
  Stage& current();
  void replace_by(Stage& successor);

  /// Under the program's lock.
  PlanCache<std::shared_ptr<const Plan>> plans;

 private:
  const Routine& routine_;
  int number_;
  std::vector<bool> done_;
  Needs needs_;
  std::vector<Input> inputs_;
  std::atomic<Stage*> successor_ = nullptr;
};

/// A routine with the stages that its runs have reached. Change it under the program's lock.
class StagedRoutine : public Routine {
 public:
  using Routine::Routine;

  Stage& first_stage() { return stage_at(std::vector<bool>(graph().nodes().size())); }
  Stage& stage_at(const std::vector<bool>& done);
  /// Replaces `stage` by one that also has these needs.
  void extend(Stage& stage, const Needs& more);

 private:
  std::deque<Stage> stages_;
  std::map<std::vector<bool>, Stage*> by_progress_;
};

}  // namespace oned
