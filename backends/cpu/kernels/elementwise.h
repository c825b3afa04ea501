#pragma once

#include "backends/cpu/kernels/vectors.h"

namespace oned::cpu {
namespace {

/// NaN is quantized as 0.
template <class Floats>
Floats without_nan(Floats x) {
  return x == x ? x : Floats{};  // NOLINT(misc-redundant-expression)
}

template <class Isa, class In, class Out>
void convert(const ConvertArgs& shared) {
  using Floats = typename Isa::Floats;
  const ConvertArgs args = shared;  // Else each store might change it.
  const Reader<Isa, In> read(args.decoding);
  const Writer<Isa, Out> write(args.clamp);
  for_each_vector<Isa>(args.count, [&](int64_t i, int64_t lanes) __attribute__((always_inline)) {
    Floats x = read(reinterpret_cast<const In*>(args.in) + i, lanes);
    if constexpr (!kIsQuantized<In> && kIsQuantized<Out>) x = without_nan(x);
    if constexpr (kIsQuantized<In> || kIsQuantized<Out>) x = x * args.scale + args.offset;
    write(reinterpret_cast<Out*>(args.out) + i, x, lanes);
  });
}

template <BinaryOp kOp, class Floats>
Floats combine_vectors(Floats x, Floats y) {
  if constexpr (kOp == BinaryOp::kAdd) return x + y;
  if constexpr (kOp == BinaryOp::kSub) return x - y;
  if constexpr (kOp == BinaryOp::kMul) return x * y;
  if constexpr (kOp == BinaryOp::kDiv) return x / y;
  if constexpr (kOp == BinaryOp::kMax) return x > y ? x : y;
  if constexpr (kOp == BinaryOp::kMin) return x < y ? x : y;
  if constexpr (kOp == BinaryOp::kSquaredDifference) return (x - y) * (x - y);
  if constexpr (kOp == BinaryOp::kPrelu || kOp == BinaryOp::kPreluByFloats)
    return x >= 0 ? x : x * y;
}

template <class Isa, class Element, BinaryOp kOp, bool kRepeatsA, bool kRepeatsB, class Second>
void binary_rows(const BinaryArgs& shared) {
  using Floats = typename Isa::Floats;
  const BinaryArgs args = shared;
  const Reader<Isa, Element> read_a(args.a.decoding);
  const Reader<Isa, Second> read_b(args.b.decoding);
  const Writer<Isa, Element> write(args.clamp);
  constexpr auto combine = combine_vectors<kOp, Floats>;
  for (int64_t row = 0; row < args.rows; ++row) {
    const auto* a = reinterpret_cast<const Element*>(args.a.data) + row * args.a.row_stride;
    const auto* b = reinterpret_cast<const Second*>(args.b.data) + row * args.b.row_stride;
    auto* out = reinterpret_cast<Element*>(args.out) + row * args.out_stride;
    const Floats same_a = read_a.repeat(a), same_b = read_b.repeat(b);
    const auto compute = [&](int64_t i, int64_t lanes) __attribute__((always_inline)) {
      const Floats x = kRepeatsA ? same_a : read_a(a + i, lanes);
      const Floats y = kRepeatsB ? same_b : read_b(b + i, lanes);
      if constexpr (kIsQuantized<Element>) {
        const Floats result = combine(x * args.a.scale, y * args.b.scale);
        write(out + i, (kOp == BinaryOp::kDiv ? without_nan(result) : result) + args.offset, lanes);
      } else {
        write(out + i, combine(x, y), lanes);
      }
    };
    for_each_vector<Isa>(args.columns, compute);
  }
}

template <class Isa, class Element, BinaryOp kOp, class Second = Element>
void binary_op(const BinaryArgs& args) {
  if (args.a.repeats) return binary_rows<Isa, Element, kOp, true, false, Second>(args);
  if (args.b.repeats) return binary_rows<Isa, Element, kOp, false, true, Second>(args);
  binary_rows<Isa, Element, kOp, false, false, Second>(args);
}

template <class Isa, class Element>
void binary(const BinaryArgs& args) {
  switch (args.op) {
    case BinaryOp::kAdd:
      return binary_op<Isa, Element, BinaryOp::kAdd>(args);
    case BinaryOp::kSub:
      return binary_op<Isa, Element, BinaryOp::kSub>(args);
    case BinaryOp::kMul:
      return binary_op<Isa, Element, BinaryOp::kMul>(args);
    case BinaryOp::kDiv:
      return binary_op<Isa, Element, BinaryOp::kDiv>(args);
    case BinaryOp::kMax:
      return binary_op<Isa, Element, BinaryOp::kMax>(args);
    case BinaryOp::kMin:
      return binary_op<Isa, Element, BinaryOp::kMin>(args);
    case BinaryOp::kSquaredDifference:
      return binary_op<Isa, Element, BinaryOp::kSquaredDifference>(args);
    case BinaryOp::kPrelu:
      return binary_op<Isa, Element, BinaryOp::kPrelu>(args);
    case BinaryOp::kPreluByFloats:
      return binary_op<Isa, Element, BinaryOp::kPreluByFloats, float>(args);
  }
}

template <class Isa, class Element>
void blend(const BlendArgs& shared) {
  using Floats = typename Isa::Floats;
  const BlendArgs args = shared;
  const Reader<Isa, Element> read(args.decoding);
  const Writer<Isa, Element> write(args.clamp);
  const auto* top = reinterpret_cast<const Element*>(args.top);
  const auto* bottom = reinterpret_cast<const Element*>(args.bottom);
  for (int64_t x = 0; x < args.width; ++x) {
    const BlendArgs::Column column = args.columns[x];
    const float down = args.bottom_share, up = 1 - down;
    const float right = column.right_share, left = 1 - right;
    auto* out = reinterpret_cast<Element*>(args.out) + x * args.channels;
    const auto compute = [&](int64_t i, int64_t lanes) __attribute__((always_inline)) {
      const Floats mix = read(top + column.left + i, lanes) * (up * left) +
                         read(bottom + column.left + i, lanes) * (down * left) +
                         read(top + column.right + i, lanes) * (up * right) +
                         read(bottom + column.right + i, lanes) * (down * right);
      write(out + i, kIsQuantized<Element> ? mix * args.scale + args.offset : mix, lanes);
    };
    for_each_vector<Isa>(args.channels, compute);
  }
}

}  // namespace
}  // namespace oned::cpu
