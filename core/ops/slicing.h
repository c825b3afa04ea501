#pragma once

#include "core/ir/operator.h"
#include "core/ops/copying.h"

namespace oned {

/// Along each axis of a tensor, `sizes` indices from `starts`, `steps` apart.
struct SliceRegion {
  Dims starts;
  Dims steps;
  Dims sizes;

  /// Where its elements lie in a tensor of these sizes.
  StridedBox within(const Dims& dims) const;
};

/// Inputs (x, begin, size). A size of -1 takes the rest of its axis.
struct Slice {
  static const OpDef def;
  static SliceRegion region(const Dims& input, const Dims& begin, const Dims& size);
};

/// Inputs (x, begin, end, strides), with NumPy's meaning. Bit i of a mask is about their entry i.
struct StridedSlice {
  static const OpDef def;
  int32_t begin_mask = 0;
  int32_t end_mask = 0;
  int32_t ellipsis_mask = 0;
  int32_t new_axis_mask = 0;
  int32_t shrink_axis_mask = 0;
  /// Whether `end` counts from `begin`.
  bool offset = false;

  void fields(Fields& f) {
    f("begin_mask", begin_mask)("end_mask", end_mask)("ellipsis_mask", ellipsis_mask);
    f("new_axis_mask", new_axis_mask)("shrink_axis_mask", shrink_axis_mask)("offset", offset);
  }
  /// By the input's axes: new axes take no part, and a dropped one has size 1.
  SliceRegion region(const Dims& input, const Dims& begin, const Dims& end,
                     const Dims& strides) const;
};

/// Inputs (x, update, start). The start is moved so that the update fits.
struct DynamicUpdateSlice {
  static const OpDef def;
};

/// Inputs (axis, x): equal parts.
struct Split {
  static const OpDef def;
  static constexpr int kAxis = 0;
  static constexpr int kInput = 1;
  int32_t num_splits = 1;
  void fields(Fields& f) { f("num_splits", num_splits); }
};

/// Inputs (x, sizes, axis). One size may be -1.
struct SplitV {
  static const OpDef def;
  static constexpr int kInput = 0;
  static constexpr int kSizes = 1;
  static constexpr int kAxis = 2;
  int32_t num_splits = 1;
  void fields(Fields& f) { f("num_splits", num_splits); }
};

/// One output for each index of `axis`, without that axis.
struct Unpack {
  static const OpDef def;
  int32_t num = 1;
  int32_t axis = 0;
  void fields(Fields& f) { f("num", num)("axis", axis); }
};

}  // namespace oned
