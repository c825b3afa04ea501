#pragma once

#include "core/import/onnx/call.h"

namespace oned::onnx {

// What convolutions and pools share.

/// How a window slides along one axis.
struct Axis {
  enum Padding { kGiven, kSameUpper, kSameLower };

  Dim input = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;
  /// Other than kGiven only where the amounts depend on an unknown size.
  Padding padding = kGiven;

  int64_t extent() const { return (taps - 1) * dilation + 1; }
  /// All the padding that SAME adds, if that is known.
  std::optional<int64_t> same_total() const;
  /// Whether circle's SAME gives the same windows.
  bool fits_same() const;
  /// What lies before and after an input of this size.
  std::pair<Term, Term> pads(Term size) const;
};

using Axes = std::vector<Axis>;

/// The attribute's list, or `count` times `otherwise`. Each entry lies between `least` and 2^20.
Dims per_axis(Call& c, const char* name, int count, int64_t otherwise, int64_t least);
/// Over the last axes of `x`, without what `auto_pad` asks for.
Axes read_axes(Call& c, const Shape& x, const Dims& taps);
/// With that.
Axes read_window(Call& c, const Shape& x, const Dims& taps);

bool fits_same(const Axes& axes);
/// Pads the axes of `x` from `first` on.
Term padded(Term x, int first, const Axes& axes, double value = 0);

/// Where the windows lie in an image. Taps and windows are counted in row-major order.
struct WindowPlaces {
  /// `sizes` and `taps` are int32 vectors. `Axis::taps` is not read.
  WindowPlaces(Term sizes, Term taps, const Axes& axes);

  /// [taps, windows]: the row-major or column-major number of the pixel, or -1 in the padding.
  Term pixels(bool is_column_major = false) const;

  Term sizes;
  /// For each axis, [taps, windows].
  std::vector<Term> coordinates;
  /// For each axis, a vector of one: the number of windows.
  Values counts;
};

/// [batch, channels, taps, windows], with `outside` in the padding.
Term patches(Term x, const WindowPlaces& places, Term outside);

/// Inputs and result in ONNX's order. The bias may be null.
Term convolve(Call& c, Term x, Term weights, Value* bias);
/// The taps of the weights, which must agree with the attribute.
Dims taps_of(Call& c, const Value* weights);
/// AveragePool's, MaxPool's or LpPool's result.
Term pool(Call& c, Term x, std::string_view kind);

}  // namespace oned::onnx
