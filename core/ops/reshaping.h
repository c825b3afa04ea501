#pragma once

#include "core/ir/operator.h"
#include "core/ir/shape.h"

namespace oned {

/// To the sizes in input 1, or in `new_shape` without it. One size may be -1.
struct Reshape {
  static const OpDef def;
  std::vector<int64_t> new_shape;
  void fields(Fields& f) { f("new_shape", new_shape); }
};

/// Drops the listed axes, or all of size 1 if none is listed.
struct Squeeze {
  static const OpDef def;
  std::vector<int64_t> squeeze_dims;
  void fields(Fields& f) { f("squeeze_dims", squeeze_dims); }
};

/// Inputs (x, axis): inserts an axis of size 1.
struct ExpandDims {
  static const OpDef def;
};

/// The input's bytes as the output's element type. A narrower type adds a last axis, and a wider
/// one takes it away.
struct Bitcast {
  static const OpDef def;
};

/// `sizes` with its -1, if any, worked out. Fails if `input` cannot have that many elements.
Shape reshaped(const Shape& input, const Dims& sizes);

}  // namespace oned
