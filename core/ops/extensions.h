#pragma once

// The custom operators that only oned runs, for what circle's cannot express at a sensible cost.

#include <span>

#include "core/ir/operator.h"

namespace oned {

std::span<const OpDef* const> extension_operators();

/// Two integer inputs that broadcast. A shift that is negative, or past the width, gives 0.
struct Bitwise {
  enum Function : int32_t { kAnd, kOr, kShiftLeft };
  static const OpDef def;
  int32_t function = kAnd;
  void fields(Fields& f) { f("function", function); }
};

/// Like CUMSUM, with products, or with the logarithms of sums of exponentials.
struct Cumulative {
  static const OpDef def;
  bool log_sum_exp = false;
  bool exclusive = false;
  bool reverse = false;
  void fields(Fields& f) {
    f("log_sum_exp", log_sum_exp)("exclusive", exclusive)("reverse", reverse);
  }
};

/// Of the square matrices in the last two axes.
struct Determinant {
  static const OpDef def;
};

/// Inputs: [..., n, 1 or 2] real or complex numbers, and the length to which n is cut or padded.
/// Gives their discrete Fourier transform, [..., length, 2].
struct Fourier {
  static const OpDef def;
  bool inverse = false;
  void fields(Fields& f) { f("inverse", inverse); }
};

/// Of a matrix's distinct rows, as int64: where each first occurs, each row's place among them, and
/// how often each occurs. They are in ascending order, or else in that of their first occurrence.
struct UniqueRows {
  static const OpDef def;
  bool sorted = true;
  void fields(Fields& f) { f("sorted", sorted); }
};

/// Inputs: an image [batch, sizes..., channels], and points [batch, ..., axes] between -1 and 1,
/// with the last axis's coordinate first. Gives [batch, ..., channels].
struct GridSample {
  enum Mode : int32_t { kNearest, kLinear, kCubic };
  enum Outside : int32_t { kZeros, kBorder, kReflection };
  static const OpDef def;
  int32_t mode = kLinear;
  int32_t outside = kZeros;
  bool align_corners = false;
  /// The points are places in pixels instead.
  bool in_pixels = false;
  void fields(Fields& f) {
    f("mode", mode)("outside", outside)("align_corners", align_corners)("in_pixels", in_pixels);
  }
};

/// Inputs: images [batch, height, width, channels], boxes [n, 4] as x1, y1, x2, y2, and each box's
/// image. Gives [n, height, width, channels].
struct RoiAlign {
  static const OpDef def;
  int32_t height = 1;
  int32_t width = 1;
  /// Along each axis of a bin. With 0, one for each pixel.
  int32_t samples = 0;
  float scale = 1;
  bool half_pixel = true;
  bool takes_max = false;
  void fields(Fields& f) {
    f("height", height)("width", width)("samples", samples)("scale", scale)(
        "half_pixel", half_pixel)("takes_max", takes_max);
  }
};

/// Inputs: corners [batch, n, 4], scores [batch, classes, n], the overlap above which a box is
/// dropped, the score above which it counts, and the most boxes of a class. Gives int32
/// [batch, classes, n]: the boxes that are kept, best first, then -1.
struct SuppressBoxes {
  static const OpDef def;
};

}  // namespace oned
