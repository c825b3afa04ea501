#pragma once

#include <functional>

#include "core/import/common/emitter.h"
#include "core/ir/model.h"

namespace oned {

// Branches and loops. Their subgraphs go to the end of `model.graphs`, so build the main graph
// apart and move it in afterwards. A body gets an emitter of its own, and may read any value of the
// graphs around it. It may be called several times, until the shapes of a loop's variables settle.

using Branch = std::function<Values(Emitter&)>;

/// `condition` is one bool. If it is constant, the branch goes straight into `e`. Results whose
/// ranks differ have none.
Values emit_if(Emitter& e, Model& model, Value* condition, const Branch& yes, const Branch& no);

/// Takes a loop's variables. A condition gives one bool, and a body their next values.
using LoopPart = std::function<Values(Emitter&, const Values& variables)>;

Values emit_while(Emitter& e, Model& model, const Values& initial, const LoopPart& condition,
                  const LoopPart& body);

struct Iteration {
  /// For the next iteration.
  Values carried;
  /// Each is stacked with those of the other iterations, along a new axis 0.
  Values collected;
  /// Whether to go on, if the loop has a `proceed`.
  Value* proceed = nullptr;
};

struct CountedLoop {
  /// An int32 scalar: the most iterations.
  Value* count;
  Values carried;
  /// `index` is an int32 scalar.
  std::function<Iteration(Emitter&, Value* index, const Values& carried)> step;
  /// A bool scalar: whether to start. Null if the count alone ends the loop.
  Value* proceed = nullptr;
  /// For the first collected values, if the caller knows: an int32 vector of the sizes that each
  /// has. Without them, a stack of unknown shape is copied in each iteration.
  Values collected_sizes;
};

/// The last carried values, then the stacks.
Values emit_loop(Emitter& e, Model& model, const CountedLoop& loop);
/// The same without a subgraph, for a constant count from 1 to 4096 and no `proceed`.
Values unroll(Emitter& e, const CountedLoop& loop);

}  // namespace oned
