#include "core/ops/fused_activation.h"

#include "core/ops/integer_math.h"

namespace oned {

std::span<const std::string_view> enumerator_names(Activation) {
  static constexpr std::string_view kNames[] = {"NONE",  "RELU", "RELU_N1_TO_1",
                                                "RELU6", "TANH", "SIGN_BIT"};
  return kNames;
}

bool is_clamp(Activation activation) { return activation < Activation::kTanh; }

FloatRange clamp_range(Activation activation) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  switch (activation) {
    case Activation::kRelu:
      return {0, kInfinity};
    case Activation::kReluN1To1:
      return {-1, 1};
    case Activation::kRelu6:
      return {0, 6};
    default:
      return {-kInfinity, kInfinity};
  }
}

IntegerRange clamp_range(Activation activation, const TensorType& output) {
  return clamp_range(clamp_range(activation), output);
}

IntegerRange clamp_range(FloatRange range, const TensorType& output) {
  const IntegerRange all = integer_range(output.dtype);
  const Affine affine = output.quantization.affine();
  const auto bound = [&](float real, int64_t unbounded) {
    if (std::isinf(real)) return unbounded;
    return std::clamp<int64_t>(quantize<int32_t>(real, affine), all.min, all.max);
  };
  return {bound(range.min, all.min), bound(range.max, all.max)};
}

float activate(Activation activation, float x) {
  if (activation == Activation::kTanh) return std::tanh(x);
  if (activation == Activation::kSignBit) return std::signbit(x) ? 1 : 0;
  const FloatRange range = clamp_range(activation);
  return std::clamp(x, range.min, range.max);
}

void supports_activation(Inference& io, Activation activation) {
  const bool is_quantized = is_narrow_integer(io.type(0)) && io.input(0).is_quantized();
  io.supported_if(is_clamp(activation) || io.type(0) == DType::kFloat32 || is_quantized,
                  "fused_activation_function ",
                  enumerator_names(activation)[static_cast<int>(activation)],
                  " is not supported for ", io.type(0));
}

}  // namespace oned
