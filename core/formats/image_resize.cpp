#include "core/formats/image_resize.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace oned {
namespace {

/// An upright axis, as it runs through the stored samples.
struct Axis {
  int64_t size;
  int64_t stride;
  bool is_reversed;
};

/// Rows, then columns.
std::array<Axis, 2> upright_axes(const Image& image) {
  const int turn = image.orientation;
  const Axis down = {image.stored_height, image.stored_width * image.channels,
                     turn == 3 || turn == 4 || turn == 6 || turn == 7};
  const Axis across = {image.stored_width, image.channels,
                       turn == 2 || turn == 3 || turn == 7 || turn == 8};
  return image.lies_on_its_side() ? std::array{across, down} : std::array{down, across};
}

struct Tap {
  int64_t offset;
  double weight;
};
/// For each new pixel of an axis, the old ones that make it.
using Taps = std::vector<std::vector<Tap>>;

Taps taps_of(const Axis& axis, AxisResize resize, ImageFilter filter) {
  const double step = static_cast<double>(axis.size) / static_cast<double>(resize.resized);
  // Bilinear interpolation is the mean over a window that is one old pixel wide.
  const double width = filter == ImageFilter::kArea ? step : 1;
  const int64_t first_kept = (resize.resized - resize.kept) / 2;
  Taps taps(resize.kept);
  for (int64_t i = 0; i < resize.kept; ++i) {
    const double start = (static_cast<double>(first_kept + i) + 0.5) * step - width / 2;
    const double end = start + width;
    for (auto old = static_cast<int64_t>(std::floor(start)); old < end; ++old) {
      const double covered = std::min<double>(old + 1, end) - std::max<double>(old, start);
      const int64_t inside = std::clamp<int64_t>(old, 0, axis.size - 1);
      taps[i].push_back(
          {(axis.is_reversed ? axis.size - 1 - inside : inside) * axis.stride, covered / width});
    }
  }
  return taps;
}

template <class Sample>
std::vector<float> weighted_sums(const Image& image, const Taps& rows, const Taps& columns) {
  constexpr double kToByte = 255.0 / std::numeric_limits<Sample>::max();
  const std::span<const Sample> samples = image.samples.as<Sample>();
  std::vector<float> result;
  result.reserve(rows.size() * columns.size() * image.channels);
  for (const std::vector<Tap>& row : rows) {
    for (const std::vector<Tap>& column : columns) {
      for (int channel = 0; channel < image.channels; ++channel) {
        double sum = 0;
        for (const Tap& y : row) {
          for (const Tap& x : column)
            sum += y.weight * x.weight * samples[y.offset + x.offset + channel];
        }
        result.push_back(static_cast<float>(sum * kToByte));
      }
    }
  }
  return result;
}

}  // namespace

std::vector<float> resize_image(const Image& image, AxisResize rows, AxisResize columns,
                                ImageFilter filter) {
  Image::require_size(rows.kept, columns.kept);
  const auto [down, across] = upright_axes(image);
  const Taps row_taps = taps_of(down, rows, filter), column_taps = taps_of(across, columns, filter);
  return image.is_16_bit ? weighted_sums<uint16_t>(image, row_taps, column_taps)
                         : weighted_sums<uint8_t>(image, row_taps, column_taps);
}

}  // namespace oned
