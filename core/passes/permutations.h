#pragma once

#include <optional>

#include "core/ir/graph.h"

namespace oned {

/// The order of the axes that `node` gives, if it is a TRANSPOSE with a constant one.
std::optional<Dims> permutation_of(const Node* node);

Dims identity_permutation(int rank);
Dims inverse_of(const Dims& permutation);
Shape permuted(const Shape& shape, const Dims& permutation);

}  // namespace oned
