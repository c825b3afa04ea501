#include "core/ops/decoding.h"

#include "core/ops/ggml_blocks.h"
#include "core/ops/integer_math.h"
#include "core/ops/strided_offset.h"

namespace oned {

/// Calls `visit(index, affine)` for each element.
template <class Visit>
static void for_each_element(const TensorView& tensor, const Visit& visit) {
  const Quantization& q = tensor.type().quantization;
  const auto [outer, channels, run] =
      q.is_per_channel() ? split_at(tensor.dims(), q.axis) : AxisSplit{1, 1, tensor.elements()};
  for (int64_t row = 0; row < outer * channels; ++row) {
    const Affine affine = q.affine(row % channels);
    for (int64_t i = row * run; i < (row + 1) * run; ++i) visit(i, affine);
  }
}

void decode_reals(const TensorView& tensor, std::span<float> values) {
  if (kGgmlTypes.contains(tensor.dtype())) return decode_ggml(tensor, 0, values);
  if (!tensor.type().is_quantized()) {
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = number_at(tensor, i);
    return;
  }
  const auto decode = [&](const auto& element) {
    for_each_element(tensor,
                     [&](int64_t i, Affine affine) { values[i] = dequantize(element(i), affine); });
  };
  // Loading a model whose weights alone are quantized decodes them all.
  if (tensor.dtype() == DType::kInt8)
    return decode([all = tensor.as<int8_t>()](int64_t i) { return all[i]; });
  decode([&](int64_t i) { return integer_at(tensor, i); });
}

std::span<const float> real_values(const Evaluation& io, const TensorView& tensor) {
  if (tensor.dtype() == DType::kFloat32) return tensor.as<float>();
  const std::span<float> values = io.scratch<float>(tensor.elements());
  decode_reals(tensor, values);
  return values;
}

std::span<const int32_t> centred_values(const Evaluation& io, const TensorView& tensor,
                                        bool has_signed_bytes) {
  const std::span<int32_t> values = io.scratch<int32_t>(tensor.elements());
  if (has_signed_bytes && tensor.dtype() == DType::kUInt8) {
    std::ranges::copy(tensor.as<int8_t>(), values.begin());
    return values;
  }
  for_each_element(tensor, [&](int64_t i, Affine affine) {
    values[i] = static_cast<int32_t>(integer_at(tensor, i)) - affine.zero_point;
  });
  return values;
}

}  // namespace oned
