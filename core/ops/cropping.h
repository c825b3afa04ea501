#pragma once

#include "core/ir/operator.h"

namespace oned {

/// TensorFlow's, as a custom operator. Inputs (NHWC images, boxes, each box's image, [height,
/// width]). A box is (y, x, y, x) of two corners, where 0 and 1 are the first and last pixels.
struct CropAndResize {
  static const OpDef def;
  /// Or "nearest".
  std::string method = "bilinear";
  /// For what lies outside the image.
  float extrapolation_value = 0;
  void fields(Fields& f) { f("method", method)("extrapolation_value", extrapolation_value); }
};

}  // namespace oned
