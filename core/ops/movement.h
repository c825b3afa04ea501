#pragma once

#include "core/ir/operator.h"
#include "core/ops/fused_activation.h"

namespace oned {

/// Output axis i is input axis `permutation[i]`, the permutation being input 1.
struct Transpose {
  static const OpDef def;
};

/// Inputs on another scale than the output's are rescaled.
struct Concatenation {
  static const OpDef def;
  int32_t axis = 0;
  Activation activation = Activation::kNone;
  void fields(Fields& f) { f("axis", axis)("fused_activation_function", activation); }
};

/// Surrounds input 0 with zeros. Input 1 has a row (before, after) per axis. An input on another
/// scale than the output's is rescaled.
struct Pad {
  static const OpDef def;
};

/// A permutation with its negative axes counted from the end. Fails if it is none.
Dims to_permutation(const TensorView& axes, int rank);

/// Whether both types give their integers the same meaning.
bool same_scale(const TensorType& a, const TensorType& b);

}  // namespace oned
