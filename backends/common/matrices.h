#pragma once

#include <optional>
#include <vector>

#include "core/ir/graph.h"
#include "core/ops/fused_activation.h"

namespace oned {

/// The products of a BATCH_MATMUL or a FULLY_CONNECTED.
struct Matrices {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  bool adjoint_lhs;
  bool adjoint_rhs;
  Activation activation;
  /// For each product, the numbers of its left and its right matrix.
  std::vector<std::pair<int64_t, int64_t>> pairs;
};

/// None if the weights are shuffled.
std::optional<Matrices> matrices_of(const Node& node);

}  // namespace oned
