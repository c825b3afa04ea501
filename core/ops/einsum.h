#pragma once

#include "core/ir/operator.h"
#include "core/ir/shape.h"

namespace oned {

/// TensorFlow's, of one or two operands. The equation has an explicit result: `...ij,jk->...ik`.
struct Einsum {
  static const OpDef def;
  std::string equation;
  void fields(Fields& f) { f("equation", equation); }

  /// A label for each axis: its letter, or, under an ellipsis, its place from the end, negated.
  struct Labels {
    std::array<Dims, 2> inputs;
    Dims output;
    /// Those of the inputs that the output lacks.
    Dims summed;
  };
  /// For inputs of these ranks. Fails if the equation does not fit them.
  Labels labels(const Dims& ranks) const;
};

}  // namespace oned
