#pragma once

#include "core/ir/operator.h"
#include "core/ops/fused_activation.h"
#include "core/ops/window.h"

namespace oned {

// A transposed convolution's window is that of the convolution which it reverses: it slides over
// the result, and has one position for each pixel of the operand. So an axis's `input` is the
// result's size, its `output` is the operand's, and operand i adds to result position(i, tap).

/// Inputs (result's shape, weights [out, height, width, in], NHWC x, bias?).
struct TransposeConv {
  static const OpDef def;
  static constexpr int kShape = 0;
  static constexpr int kWeights = 1;
  static constexpr int kInput = 2;
  static constexpr int kBias = 3;
  static constexpr int kChannelAxis = 0;
  Padding padding = Padding::kSame;
  int32_t stride_w = 1;
  int32_t stride_h = 1;
  Activation activation = Activation::kNone;
  DType quantized_bias_type = DType::kFloat32;

  void fields(Fields& f) {
    f("padding", padding)("stride_w", stride_w)("stride_h", stride_h);
    f("fused_activation_function", activation)("quantized_bias_type", quantized_bias_type);
  }
  Window window(const Dims& input, const Dims& weights, const Dims& result) const;
};

/// MediaPipe's TransposeConv, with inputs (x, weights, bias).
struct Convolution2DTransposeBias {
  static const OpDef def;
  int32_t padding = kSameInCStruct;
  int32_t stride_w = 1;
  int32_t stride_h = 1;

  void fields(Fields& f) { f("padding", padding)("stride_w", stride_w)("stride_h", stride_h); }
  TransposeConv as_builtin() const;
};

}  // namespace oned
