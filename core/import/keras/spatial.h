#pragma once

#include "core/import/common/sliding.h"
#include "core/import/keras/call.h"

namespace oned::keras {

/// A layer's view of its spatial axes, whichever end its channels are at.
class Spatial {
 public:
  explicit Spatial(Call& c);

  /// As its class says, and else 2.
  const int count;

  /// `leading` axes come before the channels or the spatial ones.
  Value* channels_last(Value* x, int leading = 1) const;
  /// Undoes that.
  Value* restored(Value* y, int leading = 1) const;

  /// From the setting `taps`, and those of strides, dilation and padding.
  Slides slides(std::string_view taps) const;
  /// The layer's next weight, which is [taps..., a, b].
  Value* kernel(const Slides& slides, const Dim& a, const Dim& b) const;

 private:
  Call& c_;
  bool has_channels_first_;
};

}  // namespace oned::keras
