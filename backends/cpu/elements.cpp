#include "backends/cpu/elements.h"

namespace oned::cpu {

const ElementKernels& kernels_for(const KernelTable& table, const TensorType& type) {
  if (type.dtype == DType::kInt16) return table.shorts;
  return type.dtype == DType::kFloat32 ? table.floats : table.bytes;
}

std::string kernel_name(std::string_view family, const TensorType& type, const KernelTable& table) {
  return concat(family, '_', short_name(type.dtype), '_', table.name);
}

Decoding decoding_of(const TensorType& type) {
  const int32_t flip = type.dtype == DType::kInt8 ? 0x80 : 0;
  return {flip, static_cast<float>(affine_of(type).zero_point + flip)};
}

Clamp clamp_of(Activation activation, const TensorType& output) {
  if (output.dtype == DType::kFloat32) {
    const FloatRange range = clamp_range(activation);
    return {range.min, range.max};
  }
  const IntegerRange range = clamp_range(activation, output);
  return {static_cast<float>(range.min), static_cast<float>(range.max)};
}

ConvertArgs conversion(const TensorType& from, const TensorType& to, Activation activation) {
  const double scale = double{affine_of(from).scale} / affine_of(to).scale;
  const bool has_floats = is_float(from.dtype) || is_float(to.dtype);
  return {.decoding = decoding_of(from),
          .scale = has_floats ? static_cast<float>(std::min(scale, 0x1p127)) : finite_scale(scale),
          .offset = static_cast<float>(affine_of(to).zero_point),
          .clamp = clamp_of(activation, to)};
}

static auto kernel_between(const KernelTable& table, const TensorType& from, const TensorType& to) {
  const ElementKernels& kernels = kernels_for(table, from);
  if (to.dtype == DType::kInt16) return kernels.to_shorts;
  return to.dtype == DType::kFloat32 ? kernels.to_floats : kernels.to_bytes;
}

Converter::Converter(const KernelTable& table, const TensorType& from, const TensorType& to,
                     Activation activation)
    : kernel_(kernel_between(table, from, to)), args_(conversion(from, to, activation)) {}

}  // namespace oned::cpu
