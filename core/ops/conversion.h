#pragma once

#include "core/ir/operator.h"

namespace oned {

/// From float32, or from another quantized type, to the output's declared type and parameters.
struct Quantize {
  static const OpDef def;
};

/// To float32, from float16 or from integers quantized per tensor or per channel.
struct Dequantize {
  static const OpDef def;
};

}  // namespace oned
