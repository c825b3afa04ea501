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

/// Moves runs of elements to another type, scale or range.
class Converter {
 public:
  Converter(const KernelTable& table, const TensorType& from, const TensorType& to,
            Activation activation = Activation::kNone);

  /// `to` may be `from`.
  void operator()(const std::byte* from, std::byte* to, int64_t count) const {
    ConvertArgs args = args_;
    args.in = from;
    args.out = to;
    args.count = count;
    kernel_(args);
  }

 private:
  void (*kernel_)(const ConvertArgs&);
  ConvertArgs args_;
};

}  // namespace oned::cpu
