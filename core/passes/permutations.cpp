#include "core/passes/permutations.h"

#include "core/ops/movement.h"

namespace oned {

std::optional<Dims> permutation_of(const Node* node) {
  if (node == nullptr || !node->as<Transpose>() || !node->input(1)->is_constant())
    return std::nullopt;
  return to_permutation(node->input(1)->view(), static_cast<int>(node->input(1)->type.elements()));
}

Dims identity_permutation(int rank) {
  Dims order;
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  return order;
}

Dims inverse_of(const Dims& permutation) {
  Dims inverse = permutation;
  for (int axis = 0; axis < permutation.size(); ++axis) inverse[permutation[axis]] = axis;
  return inverse;
}

Shape permuted(const Shape& shape, const Dims& permutation) {
  Shape result;
  for (const int64_t axis : permutation) result.push_back(shape[static_cast<int>(axis)]);
  return result;
}

}  // namespace oned
