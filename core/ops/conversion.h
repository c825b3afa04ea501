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

/// To the output's declared type; quantization plays no part. Floats lose their fraction and
/// saturate, integers keep their low bits, and complex numbers give their real part.
struct Cast {
  static const OpDef def;
  /// Only carried along: most converters leave both unset.
  DType in_data_type = DType::kFloat32;
  DType out_data_type = DType::kFloat32;
  void fields(Fields& f) { f("in_data_type", in_data_type)("out_data_type", out_data_type); }
};

/// Rounds floats to the levels that `num_bits` give [min, max], once zero is made one of them.
struct FakeQuant {
  static const OpDef def;
  float min = 0;
  float max = 0;
  int32_t num_bits = 8;
  bool narrow_range = false;
  void fields(Fields& f) {
    f("min", min)("max", max)("num_bits", num_bits)("narrow_range", narrow_range);
  }
};

/// How many of the ascending boundaries each element reaches.
struct Bucketize {
  static const OpDef def;
  std::vector<float> boundaries;
  void fields(Fields& f) { f("boundaries", boundaries); }
};

}  // namespace oned
