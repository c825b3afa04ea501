#pragma once

#include "core/ir/operator.h"
#include "core/ops/fused_activation.h"

namespace oned {

/// Two operands of one type, which broadcast.
struct Arithmetic {
  Activation activation = Activation::kNone;
  void fields(Fields& f) { f("fused_activation_function", activation); }
};

struct Additive : Arithmetic {
  /// Only carried along: it picks a TFLite kernel for int16 scales that are powers of two.
  bool pot_scale_int16 = true;
  void fields(Fields& f) {
    Arithmetic::fields(f);
    f("pot_scale_int16", pot_scale_int16);
  }
};

struct Add : Additive {
  static const OpDef def;
};

struct Sub : Additive {
  static const OpDef def;
};

struct Mul : Arithmetic {
  static const OpDef def;
};

}  // namespace oned
