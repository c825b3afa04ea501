#pragma once

#include "core/ir/operator.h"

namespace oned {

struct RealPart {
  static const OpDef def;
};

struct ImaginaryPart {
  static const OpDef def;
};

struct ComplexAbs {
  static const OpDef def;
};

/// The Fourier transform of the last two axes, cut or padded with zeros to the lengths in input 1.
/// Of the last axis it gives the frequencies that are not negative.
struct Rfft2D {
  static const OpDef def;
};

}  // namespace oned
