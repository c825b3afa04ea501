#pragma once

#include "core/ir/operator.h"
#include "core/ops/fused_activation.h"
#include "core/ops/window.h"

namespace oned {

struct Convolution3D {
  Padding padding = Padding::kSame;
  /// Depth, height and width.
  std::array<int32_t, 3> strides = {1, 1, 1};
  std::array<int32_t, 3> dilations = {1, 1, 1};
  Activation activation = Activation::kNone;

  void fields(Fields& f) {
    f("padding", padding)("stride_d", strides[0])("stride_h", strides[1])("stride_w", strides[2]);
    f("dilation_d_factor", dilations[0])("dilation_h_factor", dilations[1]);
    f("dilation_w_factor", dilations[2])("fused_activation_function", activation);
  }
};

/// Inputs (NDHWC x, weights [depth, height, width, in, out], bias?).
struct Conv3D : Convolution3D {
  static const OpDef def;
};

/// Inputs (result's shape, weights [depth, height, width, out, in], NDHWC x, bias?).
struct Conv3DTranspose : Convolution3D {
  static const OpDef def;
};

}  // namespace oned
