#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace oned {

/// Data to run a model on, read one sample at a time.
struct Samples {
  /// How messages name each sample, such as "sample 3 of data.h5".
  std::vector<std::string> names;
  /// One tensor per input of the model. Never called from two threads at once.
  std::function<std::vector<Tensor>(int64_t sample)> read;
  /// Whether they are the steps of one run, so that the model's variables carry over.
  bool is_stream = false;

  int64_t count() const { return std::ssize(names); }
  Samples subset(const std::vector<int64_t>& indices) const;
  /// At most `limit` of them: evenly spread, or the start of a stream.
  Samples at_most(int64_t limit) const;
};

/// What ONE calibrates on when it has no data: three samples, with floats in [-5, 5) and integers
/// in [0, 100]. They are seeded. Unknown sizes become 1.
Samples random_samples(const Graph& graph);

/// Fails, giving what was expected and what was found, unless `sample` suits the graph's inputs.
void require_fit(const Graph& graph, std::span<const TensorType> sample);

}  // namespace oned
