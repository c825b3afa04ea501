#pragma once

// Tensors as the Open Inference Protocol spells them.

#include <optional>
#include <string>

#include "core/ir/tensor.h"

namespace oned {

/// Such as "FP32".
std::string_view protocol_name(DType type);
std::optional<DType> dtype_from_protocol(std::string_view name);

/// A static shape whose elements can be counted. Fails as bad input.
Shape checked_shape(const int64_t* first, size_t rank);
Shape checked_shape(const auto& sizes) { return checked_shape(sizes.data(), sizes.size()); }

/// Fails as bad input unless `raw` holds exactly that tensor. It refers to `raw` where it can.
Tensor from_raw(TensorType type, std::string_view raw);
void require_raw_size(const TensorType& type, size_t bytes);
void append_raw(const TensorView& tensor, std::string& raw);
/// One element of a BYTES tensor.
void append_string(std::string_view text, std::string& raw);

/// Between a quantized tensor and the floats that it stands for.
void quantize_floats(std::span<const float> reals, const MutableTensorView& quantized);
void append_dequantized(const TensorView& quantized, std::string& raw);

}  // namespace oned
