#pragma once

// Changes to a model that is already quantized.

#include "core/ir/model.h"

namespace oned {

/// A float model that rounds where the quantized one does.
Model fake_quantize(const Model& model);

/// Turns each int8 tensor into a uint8 one with the same reals.
Model requantize_to_uint8(const Model& model);

// These leave a constant's integers, and the biases that depend on a scale, as they are.
void force_parameters(Model& model, std::string_view tensor, Affine affine);
void copy_parameters(Model& model, std::string_view source, std::string_view target);

}  // namespace oned
