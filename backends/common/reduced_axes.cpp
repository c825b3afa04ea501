#include "backends/common/reduced_axes.h"

#include "core/ops/reduction.h"

namespace oned {

std::optional<Dims> around_reduced_axes(const Node& node) {
  const Dims dims = node.input(0)->shape().dims();
  const auto reduced = reduced_axes(node.input(1)->view(), dims.size());
  Dims parts = {1, 1, 1};
  int part = 0;
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    if (reduced[axis] && part == 2) return std::nullopt;
    part = reduced[axis] ? 1 : part == 0 ? 0 : 2;
    parts[part] *= dims[axis];
  }
  return parts;
}

}  // namespace oned
