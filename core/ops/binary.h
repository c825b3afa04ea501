#pragma once

#include "core/ir/operator.h"

/// Functions of two operands of one type, which broadcast. An integer divisor of zero fails the
/// run.
namespace oned {

struct FloorDiv {
  static const OpDef def;
};

/// The remainder has the divisor's sign.
struct FloorMod {
  static const OpDef def;
};

/// A negative integer exponent fails the run.
struct Pow {
  static const OpDef def;
};

struct Atan2 {
  static const OpDef def;
};

/// Quantized operands may be on different scales.
struct Maximum {
  static const OpDef def;
};

struct Minimum {
  static const OpDef def;
};

struct SquaredDifference {
  static const OpDef def;
};

struct BitwiseXor {
  static const OpDef def;
};

/// The distance is limited to what the type's width allows.
struct RightShift {
  static const OpDef def;
};

}  // namespace oned
