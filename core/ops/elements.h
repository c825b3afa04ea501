#pragma once

#include "core/ir/evaluation.h"
#include "core/ir/inference.h"

/// Element access for kernels that are compiled once, not once per type.
namespace oned {

constexpr TypeSet kHalfTypes = {DType::kFloat16, DType::kBFloat16};
/// What kernels that compute in float32 take.
constexpr TypeSet kRealTypes = kFloatOrQuantized | kHalfTypes;

/// The parameters of one element of a tensor quantized per tensor or per channel.
Affine affine_at(const TensorType& type, int64_t index);

/// The number that an element stands for: dequantized, if its tensor is quantized.
float real_at(const TensorView& tensor, int64_t index);
/// The reverse. A quantized element saturates, and takes NaN as 0.
void set_real(const MutableTensorView& tensor, int64_t index, float value);
/// Stores the low bits of `value` in an integer tensor, or whether it is nonzero in a bool one.
void set_integer(const MutableTensorView& tensor, int64_t index, int64_t value);

/// Whether the elements are integers that stand for themselves.
bool is_plain_integer(const TensorType& type);

/// States that input `i` and output 0 are floats, or else quantized per tensor.
void supports_reals(Inference& io, int i);
/// The same, or both plain integers.
void supports_reals_or_integers(Inference& io, int i);

/// Writes `function(x)` for each real number of input 0.
template <class Function>
void map_reals(const Evaluation& io, const Function& function) {
  const TensorView input = io.input(0);
  const MutableTensorView output = io.output();
  if (input.dtype() == DType::kFloat32) {
    std::ranges::transform(input.as<float>(), output.as<float>().begin(), function);
    return;
  }
  for (int64_t i = 0, count = input.elements(); i < count; ++i) {
    set_real(output, i, function(real_at(input, i)));
  }
}

constexpr OpInfo elementwise(std::string_view name, std::string_view options, Arity inputs,
                             TypeSet types, Custom custom = Custom::kNo) {
  return {.name = name,
          .options = options,
          .inputs = inputs,
          .kind = OpKind::kElementwise,
          .types = types,
          .custom = custom};
}

}  // namespace oned
