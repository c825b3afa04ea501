#pragma once

#include "core/ir/operator.h"

namespace oned {

/// Multiplies the matrices in the last two axes of its inputs. The other axes broadcast.
struct BatchMatMul {
  static const OpDef def;
  /// Whether an input's matrices are transposed first.
  bool adjoint_lhs = false;
  bool adjoint_rhs = false;
  bool asymmetric_quantize_inputs = false;

  void fields(Fields& f) {
    f("adjoint_lhs", adjoint_lhs)("adjoint_rhs", adjoint_rhs);
    f("asymmetric_quantize_inputs", asymmetric_quantize_inputs);
  }
};

/// TensorFlow's name for it, as a custom operator.
struct BatchMatMulV2 {
  static const OpDef def;
  bool adj_x = false;
  bool adj_y = false;

  void fields(Fields& f) { f("adj_x", adj_x)("adj_y", adj_y); }
  BatchMatMul as_builtin() const { return {adj_x, adj_y}; }
};

}  // namespace oned
