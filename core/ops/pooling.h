#pragma once

#include "core/ir/operator.h"
#include "core/ops/fused_activation.h"
#include "core/ops/window.h"

namespace oned {

/// NHWC. Padding takes no part in the result. The output may be on another scale than the input.
struct Pool2D {
  Padding padding = Padding::kSame;
  int32_t stride_w = 1;
  int32_t stride_h = 1;
  int32_t filter_width = 1;
  int32_t filter_height = 1;
  Activation activation = Activation::kNone;

  void fields(Fields& f) {
    f("padding", padding)("stride_w", stride_w)("stride_h", stride_h);
    f("filter_width", filter_width)("filter_height", filter_height);
    f("fused_activation_function", activation);
  }
  Window window(const Dims& input) const;
};

struct AveragePool2D : Pool2D {
  static const OpDef def;
};

struct MaxPool2D : Pool2D {
  static const OpDef def;
};

/// The root of the mean square.
struct L2Pool2D : Pool2D {
  static const OpDef def;
};

}  // namespace oned
