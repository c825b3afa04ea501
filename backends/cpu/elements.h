#pragma once

#include <limits>
#include <string>

#include "backends/common/operands.h"
#include "backends/cpu/kernels/table.h"
#include "core/ir/tensor.h"
#include "core/ops/fused_activation.h"

namespace oned::cpu {

// From tensor types to what microkernels take.

constexpr Clamp kNoClamp = {-std::numeric_limits<float>::infinity(),
                            std::numeric_limits<float>::infinity()};

const ElementKernels& kernels_for(const KernelTable& table, const TensorType& type);
/// Such as "add_i8_avx2".
std::string kernel_name(std::string_view family, const TensorType& type, const KernelTable& table);

Decoding decoding_of(const TensorType& type);
Clamp clamp_of(Activation activation, const TensorType& output);

/// All but the addresses and the count.
ConvertArgs conversion(const TensorType& from, const TensorType& to,
                       Activation activation = Activation::kNone);
using Converter = void (*)(const ConvertArgs&);
Converter converter(const KernelTable& table, const TensorType& from, const TensorType& to);

}  // namespace oned::cpu
