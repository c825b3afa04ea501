#pragma once

#include <vector>

#include "core/runtime/session.h"

namespace oned {

/// Inputs for one subgraph of a model.
struct Probe {
  std::vector<Tensor> inputs;
  int graph = 0;
};

/// Runs models once each, from their initial state.
struct Runner {
  Backends backends;
  int threads = 1;

  /// With an observer, operators run one by one.
  std::vector<Tensor> run(const Model& model, const Probe& probe,
                          const Observer& observer = {}) const;
};

struct Sample {
  Probe probe;
  std::vector<Tensor> outputs;
};

/// Seeded inputs that the subgraph accepts, with its outputs for them. Unknown sizes are more than
/// 1 if it allows that. Fails if it runs on none of a few kinds of data.
Sample seeded_sample(const Model& model, int graph, const Runner& runner);

}  // namespace oned
