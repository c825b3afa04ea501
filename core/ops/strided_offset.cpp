#include "core/ops/strided_offset.h"

namespace oned {

Dims broadcast_strides(const Dims& from, int rank) {
  const Dims dense = from.strides();
  Dims strides = Dims::filled(rank - from.size(), 0);
  for (int axis = 0; axis < from.size(); ++axis) {
    strides.push_back(from[axis] == 1 ? 0 : dense[axis]);
  }
  return strides;
}

StridedOffset StridedOffset::broadcasting(const Dims& from, const Dims& to) {
  return {to, broadcast_strides(from, to.size())};
}

AxisSplit split_at(const Dims& dims, int64_t axis) {
  const int at = normalize_axis(axis, dims.size());
  return {dims.first(at).product(), dims[at], dims.from(at + 1).product()};
}

}  // namespace oned
