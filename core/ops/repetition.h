#pragma once

#include "core/ir/operator.h"

namespace oned {

/// Inputs (x, multiples): repeats the whole of x along each axis.
struct Tile {
  static const OpDef def;
};

/// Inputs (x, shape).
struct BroadcastTo {
  static const OpDef def;
};

/// The same under TensorFlow's name, as a custom operator.
struct CustomBroadcastTo {
  static const OpDef def;
};

/// Inputs (x, dilations, value): spreads the elements out, with the value between them.
struct Dilate {
  static const OpDef def;
};

}  // namespace oned
