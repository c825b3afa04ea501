#pragma once

#include "core/ir/operator.h"
#include "core/ops/weighted_sum.h"
#include "core/ops/window.h"

namespace oned {

struct Convolution : WeightedInputs {
  Padding padding = Padding::kSame;
  int32_t stride_w = 1;
  int32_t stride_h = 1;
  int32_t dilation_w = 1;
  int32_t dilation_h = 1;
  Activation activation = Activation::kNone;

  void fields(Fields& f) {
    f("padding", padding)("stride_w", stride_w)("stride_h", stride_h);
    f("dilation_w_factor", dilation_w)("dilation_h_factor", dilation_h);
    f("fused_activation_function", activation);
  }
  Window window(const Dims& input, const Dims& weights) const;
};

/// NHWC input, weights [out, height, width, in / groups].
struct Conv2D : Convolution {
  static const OpDef def;
  static constexpr int kChannelAxis = 0;
  DType quantized_bias_type = DType::kFloat32;

  void fields(Fields& f) {
    Convolution::fields(f);
    f("quantized_bias_type", quantized_bias_type);
  }
  /// How each image is quantized under hybrid weights. The other convolutions' is asymmetric.
  static RowScheme row_scheme(const TensorType& input, const TensorType& weights);
};

/// NHWC input, weights [1, height, width, in * multiplier].
struct DepthwiseConv2D : Convolution {
  static const OpDef def;
  static constexpr int kChannelAxis = 3;
  /// Only carried along: as in TFLite, the weights' shape gives the multiplier.
  int32_t depth_multiplier = 1;

  void fields(Fields& f) {
    Convolution::fields(f);
    f("depth_multiplier", depth_multiplier);
  }
};

}  // namespace oned
