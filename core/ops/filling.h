#pragma once

#include "core/ir/operator.h"

namespace oned {

/// Inputs (shape, value).
struct Fill {
  static const OpDef def;
};

/// Inputs (start, limit, delta): the numbers from start, in steps of delta, that lie before limit.
struct RangeOf {
  static const OpDef def;
};

/// Inputs (indices, depth, on, off). The new `axis` is `on` at the index and `off` elsewhere, so an
/// index that is out of range gives only `off`.
struct OneHot {
  static const OpDef def;
  int32_t axis = -1;
  void fields(Fields& f) { f("axis", axis); }
};

}  // namespace oned
