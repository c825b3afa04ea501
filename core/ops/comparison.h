#pragma once

#include "core/ir/operator.h"

/// Operators that give a bool for each pair of broadcast elements.
namespace oned {

struct Equal {
  static const OpDef def;
};

struct NotEqual {
  static const OpDef def;
};

struct Less {
  static const OpDef def;
};

struct LessEqual {
  static const OpDef def;
};

struct Greater {
  static const OpDef def;
};

struct GreaterEqual {
  static const OpDef def;
};

struct LogicalAnd {
  static const OpDef def;
};

struct LogicalOr {
  static const OpDef def;
};

}  // namespace oned
