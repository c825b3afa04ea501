#pragma once

#include <span>
#include <string_view>

#include "core/ir/shape.h"

namespace oned {

enum class Padding : int8_t { kSame, kValid };
std::span<const std::string_view> enumerator_names(Padding);

/// MediaPipe's operators store TFLite's C structs, which count paddings from 1.
constexpr int32_t kSameInCStruct = 1;
Padding padding_in_c_struct(int32_t code);

/// How a convolution's or a pool's window slides along one axis of known size.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;

  /// Fails on a stride, dilation or window below 1, and on a window that does not fit.
  static WindowAxis of(Padding padding, int64_t input, int64_t taps, int64_t stride,
                       int64_t dilation = 1);
  /// The window that a transposed convolution from `operand` to `result` elements reverses.
  static WindowAxis transposed(Padding padding, int64_t operand, int64_t result, int64_t taps,
                               int64_t stride);

  /// How many inputs the window stretches over.
  int64_t extent() const { return (taps - 1) * dilation + 1; }
  /// The input that a tap reads; outside [0, input) it is padding.
  int64_t position(int64_t out, int64_t tap) const {
    return out * stride - pad_before + tap * dilation;
  }
  /// The taps in [first_tap, end_tap) read no padding.
  int64_t first_tap(int64_t out) const { return taps_before(out, 0); }
  int64_t end_tap(int64_t out) const { return taps_before(out, input); }

  /// Calls `visit(out, tap)` for each tap that lies on this input, with rising `out`.
  template <class Visit>
  void for_each_covering(int64_t index, const Visit& visit) const {
    for (int64_t tap = taps - 1; tap >= 0; --tap) {
      const int64_t start = index - position(0, tap);
      if (start >= 0 && start % stride == 0 && start / stride < output) visit(start / stride, tap);
    }
  }

 private:
  int64_t taps_before(int64_t out, int64_t limit) const {
    return std::clamp<int64_t>((limit - position(out, 0) + dilation - 1) / dilation, 0, taps);
  }
};

/// WindowAxis::output for sizes that may be unknown.
Dim window_output(Padding padding, const Dim& input, const Dim& taps, int64_t stride,
                  int64_t dilation = 1);

struct Window {
  WindowAxis rows;
  WindowAxis columns;

  /// Calls `visit(tap, pixel)` with the row-major numbers of each tap inside the image, and of the
  /// pixel under it, for output (`y`, `x`).
  template <class Visit>
  void for_each_tap(int64_t y, int64_t x, const Visit& visit) const {
    const int64_t first_column = columns.first_tap(x), end_column = columns.end_tap(x);
    for (int64_t ky = rows.first_tap(y), end_row = rows.end_tap(y); ky < end_row; ++ky) {
      for (int64_t kx = first_column; kx < end_column; ++kx) {
        visit(ky * columns.taps + kx,
              rows.position(y, ky) * columns.input + columns.position(x, kx));
      }
    }
  }

  /// Calls `visit(image, y, x)` for each output pixel, in order.
  template <class Visit>
  void for_each_output(int64_t images, const Visit& visit) const {
    for (int64_t image = 0; image < images; ++image) {
      for (int64_t y = 0; y < rows.output; ++y) {
        for (int64_t x = 0; x < columns.output; ++x) visit(image, y, x);
      }
    }
  }
};

}  // namespace oned
