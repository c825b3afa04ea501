#pragma once

#include "core/ops/broadcast.h"

namespace oned {

// float64 and the wider unsigned types, which ONNX's operators have and LiteRT's lack.

constexpr TypeSet kFloat64Only = {DType::kFloat64};
constexpr TypeSet kWideTypes = {DType::kFloat64, DType::kUInt16, DType::kUInt32, DType::kUInt64};

/// map_reals() for a function that takes double too.
template <class Function>
void map_floats(const Evaluation& io, const Function& function) {
  if (io.input(0).dtype() != DType::kFloat64) return map_reals(io, function);
  std::ranges::transform(io.input(0).as<double>(), io.output().as<double>().begin(), function);
}

/// The same for broadcast_reals().
template <class Function>
void broadcast_floats(const Evaluation& io, const Function& function) {
  if (io.input(0).dtype() != DType::kFloat64) return broadcast_reals(io, function);
  broadcast_binary<double>(io, function);
}

}  // namespace oned
