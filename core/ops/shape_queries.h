#pragma once

#include "core/ir/operator.h"

namespace oned {

/// The sizes of the input, as a vector.
struct ShapeOf {
  static const OpDef def;
  /// int32 or int64. Files that leave it out go by the output's type.
  DType out_type = DType::kInt32;
  void fields(Fields& f) { f("out_type", out_type); }
};

struct RankOf {
  static const OpDef def;
};

struct ZerosLike {
  static const OpDef def;
};

/// The shape that two shapes, given as vectors, broadcast to.
struct BroadcastArgs {
  static const OpDef def;
};

}  // namespace oned
