#pragma once

#include "core/ops/pooling.h"

namespace oned {

/// MediaPipe's pair of operators. An index is a row-major position within a window, as a float.
struct IndexedPool {
  int32_t padding = kSameInCStruct;
  int32_t stride_w = 1;
  int32_t stride_h = 1;
  int32_t filter_width = 1;
  int32_t filter_height = 1;
  Activation activation = Activation::kNone;

  void fields(Fields& f) {
    f("padding", padding)("stride_w", stride_w)("stride_h", stride_h);
    f("filter_width", filter_width)("filter_height", filter_height)("activation", activation);
  }
  Pool2D as_pool() const;
};

/// Outputs (maxima, indices). Of equal elements the first counts.
struct MaxPoolingWithArgmax2D : IndexedPool {
  static const OpDef def;
};

/// Inputs (maxima, indices): puts each back in its window. The result has a window's size for each
/// pixel, and is 0 elsewhere.
struct MaxUnpooling2D : IndexedPool {
  static const OpDef def;
};

}  // namespace oned
