#pragma once

#include <cstdint>
#include <vector>

namespace oned {

/// Which of several precisions each operator should get, as pure numbers. Errors are taken to add
/// up.
struct MixProblem {
  struct Choice {
    /// That of its activations. Neighbours of another type need a conversion.
    int type;
    double cost;
    double error;
  };
  /// An operator or a port, with a choice for each precision. The impossible ones cost infinity.
  using Unit = std::vector<Choice>;
  struct Link {
    int writer;
    std::vector<int> readers;
    /// Paid once for each other type that is read.
    double conversion_cost;
  };
  /// A precision for each unit.
  using Mix = std::vector<int>;

  double cost_of(const Mix& mix) const;
  double error_of(const Mix& mix) const;
  /// Every unit on one precision, or else on the next that it has.
  Mix uniform(int precision) const;
  /// Mixes from the cheapest to the most accurate, of which none is beaten on both counts by
  /// another. The last precision is float32, and no mix has that alone.
  std::vector<Mix> frontier() const;

  /// In execution order, so that neighbours in the list tend to be linked.
  std::vector<Unit> units;
  std::vector<Link> links;
};

}  // namespace oned
