#pragma once

#include <span>
#include <string_view>

#include "core/ir/inference.h"

namespace oned {

enum class Activation : int8_t { kNone, kRelu, kReluN1To1, kRelu6, kTanh, kSignBit };
std::span<const std::string_view> enumerator_names(Activation);

struct FloatRange {
  float min;
  float max;
};

/// Whether the activation only limits its input to clamp_range().
bool is_clamp(Activation activation);
FloatRange clamp_range(Activation activation);
/// The integers that an output of this type can take under a clamping activation.
IntegerRange clamp_range(Activation activation, const TensorType& output);
IntegerRange clamp_range(FloatRange range, const TensorType& output);

/// NaN stays NaN.
float activate(Activation activation, float x);

/// States that plain integers are only clamped.
void supports_activation(Inference& io, Activation activation);

}  // namespace oned
