#pragma once

#include <vector>

#include "core/formats/image.h"

namespace oned {

enum class ImageFilter {
  /// Between the two nearest pixels' centres.
  kBilinear,
  /// The mean of what a new pixel covers.
  kArea,
};

/// An axis is stretched to `resized` pixels, of which the middle `kept` remain.
struct AxisResize {
  int64_t resized;
  int64_t kept;
};

/// The upright image as [rows.kept, columns.kept, image.channels], from 0 to 255 and unrounded.
std::vector<float> resize_image(const Image& image, AxisResize rows, AxisResize columns,
                                ImageFilter filter);

}  // namespace oned
