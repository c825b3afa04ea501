#pragma once

#include "core/ir/operator.h"

namespace oned {

/// Makes each vector along the last axis the diagonal of a square matrix.
struct MatrixDiag {
  static const OpDef def;
};

/// Inputs (matrices, diagonals).
struct MatrixSetDiag {
  static const OpDef def;
};

/// Inputs (matrices, lower, upper): keeps that many diagonals below and above the main one, and
/// zeroes the rest. A negative number keeps all.
struct MatrixBandPart {
  static const OpDef def;
};

}  // namespace oned
