#pragma once

#include "core/ir/shape.h"

namespace oned {

/// The strides that read a tensor of sizes `from` as its broadcast to `rank` axes.
Dims broadcast_strides(const Dims& from, int rank);

/// Goes through the positions of `dims` in row-major order, and gives each one's offset under
/// `strides`. Broadcasts, transposes, slices and reductions differ only in their strides.
class StridedOffset {
 public:
  StridedOffset(const Dims& dims, const Dims& strides, int64_t start = 0)
      : dims_(dims), strides_(strides), index_(Dims::filled(dims.size(), 0)), offset_(start) {}

  /// Offsets into a tensor of sizes `from`, for the positions of its broadcast to `to`.
  static StridedOffset broadcasting(const Dims& from, const Dims& to);

  /// The current offset. Moves on to the next position.
  int64_t next() {
    const int64_t current = offset_;
    for (int axis = dims_.size() - 1; axis >= 0; --axis) {
      offset_ += strides_[axis];
      if (++index_[axis] < dims_[axis]) break;
      offset_ -= strides_[axis] * dims_[axis];
      index_[axis] = 0;
    }
    return current;
  }

 private:
  Dims dims_;
  Dims strides_;
  Dims index_;
  int64_t offset_;
};

/// A tensor seen as [outer, length, inner] around one axis.
struct AxisSplit {
  int64_t outer;
  int64_t length;
  int64_t inner;
};
AxisSplit split_at(const Dims& dims, int64_t axis);

}  // namespace oned
