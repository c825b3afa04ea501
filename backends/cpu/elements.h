#pragma once

#include <limits>
#include <string>

#include "backends/cpu/kernels/table.h"
#include "core/ir/tensor.h"
#include "core/ops/fused_activation.h"

namespace oned::cpu {

// From tensor types to what microkernels take.

constexpr Clamp kNoClamp = {-std::numeric_limits<float>::infinity(),
                            std::numeric_limits<float>::infinity()};

/// int8 or uint8, with one scale, and a zero point that it can hold.
bool is_quantized_byte(const TensorType& type);
bool is_float_or_byte(const TensorType& type);

const ElementKernels& kernels_for(const KernelTable& table, const TensorType& type);
/// Such as "add_i8_avx2".
std::string kernel_name(std::string_view family, const TensorType& type, const KernelTable& table);

Decoding decoding_of(const TensorType& type);
/// The identity for floats, whatever ranges calibration left on them.
Affine affine_of(const TensorType& type);
Clamp clamp_of(Activation activation, const TensorType& output);
/// A factor as a float, so small that no sum times it is infinite. Bytes saturate long before.
float finite_scale(double scale);

/// All but the addresses and the count.
ConvertArgs conversion(const TensorType& from, const TensorType& to,
                       Activation activation = Activation::kNone);
using Converter = void (*)(const ConvertArgs&);
Converter converter(const KernelTable& table, const TensorType& from, const TensorType& to);

}  // namespace oned::cpu
