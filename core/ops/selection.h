#pragma once

#include "core/ir/operator.h"

namespace oned {

/// Inputs (condition, a, b). The condition has their shape, or is a scalar, or a vector that picks
/// along their first axis.
struct Select {
  static const OpDef def;
};

/// Inputs (condition, a, b), which broadcast.
struct SelectV2 {
  static const OpDef def;
};

/// A row of int64 coordinates for each element that is not zero.
struct Where {
  static const OpDef def;
};

/// A vector's distinct elements in the order in which they first occur, and for each element its
/// place among them.
struct Unique {
  static const OpDef def;
  DType idx_out_type = DType::kInt32;
  void fields(Fields& f) { f("idx_out_type", idx_out_type); }
};

/// Inputs (x, k). The k largest along the last axis, in falling order, and their indices. Of equal
/// elements the earlier comes first, and NaN counts as the largest.
struct TopK {
  static const OpDef def;
};

}  // namespace oned
