#pragma once

#include <array>
#include <optional>

#include "core/formats/annotations.h"
#include "core/formats/image_resize.h"
#include "core/options/options.h"

namespace oned {

/// What the image options say.
struct Preprocessing {
  using Texts = decltype(Annotations::preprocessing);
  enum class Resize { kStretch, kCrop, kNone };
  enum class Layout { kChannelsLast, kChannelsFirst };

  /// Fails as bad usage on a wrong name or value.
  explicit Preprocessing(const Texts& texts);

  Resize resize = Resize::kStretch;
  /// What a crop first brings the shorter side to.
  std::optional<int64_t> shorter_side;
  ImageFilter filter = ImageFilter::kBilinear;
  /// Height and width.
  std::optional<std::array<int64_t, 2>> size;
  /// None, one for all channels, or one for each.
  std::vector<double> mean;
  std::vector<double> scale;
  bool is_bgr = false;
  std::optional<Layout> layout;
};

/// The image options among `options`, checked, and with fractions as decimal numbers.
Preprocessing::Texts image_flags(const Options& options);

}  // namespace oned
