#include "core/quantize/scheme.h"

#include <algorithm>

namespace oned {
namespace {

constexpr Scheme kSchemes[] = {
    {.convention = Convention::kOne,
     .dtype = DType::kUInt8,
     .has_symmetric_weights = false,
     .min_scale = 1e-5,
     .scale_of_zeros = 1e-5,
     .softmax_output = {1.0F / 255, 0}},
    {.convention = Convention::kTflite,
     .dtype = DType::kInt8,
     .has_symmetric_weights = true,
     .min_scale = 1e-8,
     // LiteRT's kernels refuse an output scale that is tiny beside their inputs'.
     .scale_of_zeros = 1.0 / 255,
     .softmax_output = {1.0F / 256, -128}},
};

}  // namespace

Grid Scheme::activation_grid(FloatRange range) const {
  const bool is_zero = range.min == 0 && range.max == 0;
  return Grid::asymmetric(range, dtype, is_zero ? scale_of_zeros : min_scale);
}

Grid Scheme::weight_grid(FloatRange range, double needed_scale) const {
  const double floor = std::max(min_scale, needed_scale);
  return has_symmetric_weights ? Grid::symmetric(range, dtype, floor)
                               : Grid::asymmetric(range, dtype, floor);
}

const Scheme& scheme_for(DType dtype) {
  const auto* const found = std::ranges::find(kSchemes, dtype, &Scheme::dtype);
  if (found == std::end(kSchemes)) {
    fail_as(ErrorKind::kUsage, "models can be quantized to uint8 or int8, not to ", dtype);
  }
  return *found;
}

}  // namespace oned
