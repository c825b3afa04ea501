#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <span>

#include "core/ir/model.h"
#include "core/runtime/backends.h"
#include "core/runtime/weight_cache.h"

namespace oned {

class Plan;

struct ProgramOptions {
  int threads = 1;
  /// Gives every operator a task of its own, so that an observer can see every value.
  bool observable = false;
};

/// A model that is ready to run on some backends. Sessions on any thread may share it, and with it
/// the packed weights.
class Program {
 public:
  /// `model` must outlive the program and stay unchanged. Fails, listing them all, if there are
  /// operators that cannot run.
  Program(const Model& model, Backends backends, ProgramOptions options = {});

  const Graph& graph() const { return model_.main(); }
  const ProgramOptions& options() const { return options_; }

  /// The plan for inputs of these shapes. Fails if their number, types or shapes are wrong.
  std::shared_ptr<const Plan> plan_for(std::span<const TensorView> inputs) const;

 private:
  static constexpr size_t kMaxPlans = 8;

  const Model& model_;
  Backends backends_;
  ProgramOptions options_;
  mutable std::mutex mutex_;
  mutable WeightCache weights_;
  mutable std::list<std::shared_ptr<const Plan>> plans_;  // The last used comes first.
};

/// Fails unless every operator has a reference kernel for its types, and lists those without.
void require_runnable(const Graph& graph);

}  // namespace oned
