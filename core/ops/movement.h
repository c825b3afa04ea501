#pragma once

#include "core/ir/operator.h"
#include "core/ops/copying.h"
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

/// Stacks inputs of one shape along a new axis. Those on another scale are rescaled.
struct Pack {
  static const OpDef def;
  int32_t values_count = 1;
  int32_t axis = 0;
  void fields(Fields& f) { f("values_count", values_count)("axis", axis); }
};

/// Surrounds input 0 with zeros. Input 1 has a row (before, after) per axis. An input on another
/// scale than the output's is rescaled.
struct Pad {
  static const OpDef def;
};

/// A Pad with the value in input 2 in place of zeros.
struct PadV2 {
  static const OpDef def;
};

enum class MirrorMode : int8_t { kReflect, kSymmetric };
std::span<const std::string_view> enumerator_names(MirrorMode);

/// A Pad with the input's mirror image. Only kSymmetric repeats the border.
struct MirrorPad {
  static const OpDef def;
  MirrorMode mode = MirrorMode::kReflect;
  void fields(Fields& f) { f("mode", mode); }
};

/// A permutation with its negative axes counted from the end. Fails if it is none.
Dims to_permutation(const TensorView& axes, int rank);

}  // namespace oned
