#pragma once

#include <functional>

#include "backends/cpu/claims.h"

namespace oned::cpu {

/// Computes rows of floats, each by itself. `out` may be `in`.
using RowFunction = std::function<void(const float* in, float* out, int64_t rows)>;

/// The table for a RowFunction. Quantized results must be the same on every CPU.
const KernelTable& row_kernels(const Request& request);

/// A claim for the request's node, whose input 0 and output are rows of `length` elements.
/// Quantized rows are turned into floats, as if they had the type `from`, and back.
Claim claim_rows(const Request& request, std::string_view family, const TensorType& from,
                 int64_t length, const RowFunction& function);

}  // namespace oned::cpu
