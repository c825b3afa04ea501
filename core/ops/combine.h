#pragma once

#include <algorithm>
#include <limits>

#include "core/ops/elements.h"

/// What reductions, windows and segments share: ways to fold many numbers into one. They work on
/// double for floats, and on int64, which wraps, for integers and bool.
namespace oned {

enum class Combine { kSum, kProduct, kMax, kMin, kAny, kAll };

template <class T>
T combine(Combine how, T a, T b) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  switch (how) {
    case Combine::kSum:
      return static_cast<T>(static_cast<Wrapping>(a) + static_cast<Wrapping>(b));
    case Combine::kProduct:
      return static_cast<T>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b));
    case Combine::kMax:
      return std::max(a, b);
    case Combine::kMin:
      return std::min(a, b);
    case Combine::kAny:
      return a != 0 || b != 0;
    default:
      return a != 0 && b != 0;
  }
}

/// What combining no elements of `type` gives.
template <class T>
T identity_of(Combine how, DType type) {
  if (how != Combine::kMax && how != Combine::kMin) {
    return how == Combine::kProduct || how == Combine::kAll;
  }
  if constexpr (std::is_integral_v<T>) {
    const IntegerRange range = type == DType::kBool ? IntegerRange{0, 1} : integer_range(type);
    return how == Combine::kMax ? range.min : range.max;
  } else {
    return (how == Combine::kMax ? -1 : 1) * std::numeric_limits<T>::infinity();
  }
}

/// An element as stored.
template <class T>
T load(const TensorView& tensor, int64_t index) {
  if constexpr (std::is_integral_v<T>) return integer_at(tensor, index);
  return tensor.dtype() == DType::kFloat32 ? tensor.as<float>()[index] : number_at(tensor, index);
}

inline void store(const MutableTensorView& tensor, int64_t index, int64_t value) {
  set_integer(tensor, index, value);
}

inline void store(const MutableTensorView& tensor, int64_t index, double value) {
  set_number(tensor, index, value);
}

/// Calls `body(T{})` with the type in which elements of `type` combine.
template <class Body>
void visit_accumulator(DType type, const Body& body) {
  is_float(type) ? body(double{}) : body(int64_t{});
}

}  // namespace oned
