#pragma once

#include "core/ir/operator.h"

namespace oned {

/// Adds the rows of input 0 that have the same id in input 1. The ids ascend, and the last one
/// decides the number of output rows.
struct SegmentSum {
  static const OpDef def;
};

/// These combine the slices of input 0 that have the same id in input 1, whose shape starts input
/// 0's. Input 2 is the number of output rows. A slice with a negative id is dropped.
struct UnsortedSegmentSum {
  static const OpDef def;
};

struct UnsortedSegmentProd {
  static const OpDef def;
};

struct UnsortedSegmentMax {
  static const OpDef def;
};

struct UnsortedSegmentMin {
  static const OpDef def;
};

}  // namespace oned
