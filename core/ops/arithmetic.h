#pragma once

#include "core/ir/operator.h"
#include "core/ops/fused_activation.h"

namespace oned {

/// Two operands of one type, which broadcast. Plain integers wrap around.
struct Arithmetic {
  Activation activation = Activation::kNone;
  void fields(Fields& f) { f("fused_activation_function", activation); }
};

struct Additive : Arithmetic {
  /// Whether int16 operands are shifted, and rounded one by one, if all scales are powers of two.
  bool pot_scale_int16 = true;
  void fields(Fields& f) {
    Arithmetic::fields(f);
    f("pot_scale_int16", pot_scale_int16);
  }

  /// By how many bits each operand is finer than the output, if they are shifted so.
  std::optional<std::pair<int, int>> aligning_shifts(const TensorType& first,
                                                     const TensorType& second,
                                                     const TensorType& output) const;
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

/// Plain integers round towards zero. An integer divisor of zero fails the run.
struct Div : Arithmetic {
  static const OpDef def;
};

/// TensorFlow's ADD, as a custom operator.
struct AddV2 {
  static const OpDef def;
};

/// The sum of any number of inputs of one shape.
struct AddN {
  static const OpDef def;
};

}  // namespace oned
