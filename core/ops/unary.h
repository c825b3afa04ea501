#pragma once

#include "core/ir/operator.h"

/// Mathematical functions of one operand. A quantized form rounds the function's real value, and
/// does not fail outside the function's domain.
namespace oned {

struct Abs {
  static const OpDef def;
};

struct Neg {
  static const OpDef def;
};

struct Sign {
  static const OpDef def;
};

struct Floor {
  static const OpDef def;
};

struct Ceil {
  static const OpDef def;
};

/// Halves go to the even neighbour.
struct Round {
  static const OpDef def;
};

struct Exp {
  static const OpDef def;
};

struct Log {
  static const OpDef def;
};

struct Sin {
  static const OpDef def;
};

struct Cos {
  static const OpDef def;
};

struct Sqrt {
  static const OpDef def;
};

struct Rsqrt {
  static const OpDef def;
};

struct Square {
  static const OpDef def;
};

struct LogicalNot {
  static const OpDef def;
};

/// TensorFlow's, as a custom operator.
struct Erf {
  static const OpDef def;
};

}  // namespace oned
