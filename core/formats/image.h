#pragma once

#include <cstdint>

#include "core/base/bytes.h"

namespace oned {

/// Decoded pixels, row by row as the file stores them.
struct Image {
  static constexpr int64_t kMaxPixels = 128'000'000;
  static constexpr int64_t kMaxSide = 65535;
  /// Fails past those limits.
  static void require_size(int64_t height, int64_t width);

  int64_t stored_height = 0;
  int64_t stored_width = 0;
  /// Grey, grey and alpha, RGB, or RGB and alpha.
  int channels = 0;
  /// Whether a sample is a uint16_t, and not a byte.
  bool is_16_bit = false;
  /// EXIF's number, from 1 to 8, for the turn that makes it upright.
  int orientation = 1;
  Buffer samples;

  bool lies_on_its_side() const { return orientation > 4; }
  int64_t upright_height() const { return lies_on_its_side() ? stored_width : stored_height; }
  int64_t upright_width() const { return lies_on_its_side() ? stored_height : stored_width; }
};

bool is_png(const Bytes& file);
bool is_jpeg(const Bytes& file);

/// These fail on a file that is cut short or corrupt. Messages do not name it.
Image read_png(const Bytes& file);
Image read_jpeg(const Bytes& file);

/// The orientation in EXIF data, which starts at its TIFF header. 1 if it has none that is valid.
int exif_orientation(std::span<const uint8_t> exif);

}  // namespace oned
