#include "core/ops/window.h"

#include "core/base/bytes.h"
#include "core/base/error.h"

namespace oned {

std::span<const std::string_view> enumerator_names(Padding) {
  static constexpr std::string_view kNames[] = {"SAME", "VALID"};
  return kNames;
}

Padding padding_in_c_struct(int32_t code) {
  require(code == kSameInCStruct || code == kSameInCStruct + 1, "padding cannot be ", code);
  return code == kSameInCStruct ? Padding::kSame : Padding::kValid;
}

WindowAxis WindowAxis::of(Padding padding, int64_t input, int64_t taps, int64_t stride,
                          int64_t dilation) {
  require(stride >= 1, "a stride cannot be ", stride);
  require(dilation >= 1, "a dilation cannot be ", dilation);
  require(taps >= 1, "a window's size cannot be ", taps);
  WindowAxis axis{.input = input, .taps = taps, .stride = stride, .dilation = dilation};
  if (padding == Padding::kSame) {
    axis.output = divide_up(input, stride);
    axis.pad_before = std::max<int64_t>(0, (axis.output - 1) * stride + axis.extent() - input) / 2;
  } else {
    require(axis.extent() <= input + stride, "a window of ", axis.extent(), " does not fit ", input,
            " elements");
    axis.output = (input + stride - axis.extent()) / stride;
  }
  return axis;
}

WindowAxis WindowAxis::transposed(Padding padding, int64_t operand, int64_t result, int64_t taps,
                                  int64_t stride) {
  WindowAxis axis = of(Padding::kSame, result, taps, stride);
  if (padding == Padding::kValid) axis.pad_before = 0;
  axis.output = operand;
  return axis;
}

Dim window_output(Padding padding, const Dim& input, const Dim& taps, int64_t stride,
                  int64_t dilation) {
  if (input.is_known() && taps.is_known()) {
    return WindowAxis::of(padding, input.value(), taps.value(), stride, dilation).output;
  }
  WindowAxis::of(Padding::kSame, 1, taps.value_or(1), stride, dilation);  // Checks the attributes.
  const bool keeps_size = stride == 1 && (padding == Padding::kSame || taps.is(1));
  return keeps_size ? input : Dim::unknown();
}

}  // namespace oned
