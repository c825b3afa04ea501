#pragma once

#include "core/ir/operator.h"

namespace oned {

/// Inputs (NHWC image, [height, width]). The output is on the input's scale.
struct ResizeImage {
  /// Whether the centres of the corner pixels coincide, instead of the images' first corners.
  bool align_corners = false;
  /// Whether a pixel lies at its index plus a half.
  bool half_pixel_centers = false;

  void fields(Fields& f) {
    f("align_corners", align_corners)("half_pixel_centers", half_pixel_centers);
  }
};

struct ResizeBilinear : ResizeImage {
  static const OpDef def;

  /// An output is input `lower` plus `weight` times the step from it to input `upper`.
  struct Source {
    int64_t lower;
    int64_t upper;
    float weight;
  };
  /// For index `out` of an axis that goes from `input` to `output` elements. As in TFLite, int8 and
  /// int16 images have their coordinates in 1024ths.
  Source source(int64_t out, int64_t input, int64_t output, DType type) const;
};

struct ResizeNearestNeighbor : ResizeImage {
  static const OpDef def;
  /// The input that index `out` copies, on an axis that goes from `input` to `output` elements.
  int64_t source(int64_t out, int64_t input, int64_t output) const;
};

}  // namespace oned
