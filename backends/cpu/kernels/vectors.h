#pragma once

#include "backends/cpu/kernels/table.h"

// What every microkernel is written with. `Isa` supplies what vector extensions cannot say:
//
//   Floats, Ints, kLanes          vectors of 32-bit lanes
//   Shorts, Pairs                 as many lanes of 16 bits, and twice as many, unsigned
//   Words                         Ints without a sign, whose sums wrap around
//   Bytes                         a vector of unsigned bytes
//   kRegisters, kBestVectors      how many vector registers there are, and a GEMM tile's best width
//   fma(a, b, sum)                fused if the CPU can
//   min(a, b), max(a, b)          b if either is NaN
//   load_bytes, store_bytes       a byte per lane: zero-extended, and the low byte
//   load_first, store_first       if present, the same for the first lanes alone, of any element
//   load_first_floats             if present, just that much of load_first
//   load_byte_pairs               two bytes per lane, each zero-extended to 16 bits
//   dot_i16(sum, a, b)            adds each lane's two products; dot_u8, if present, its four
//   kByteShift                    if present, KernelTable::byte_shift
//   keep_in_register(x)           stops the compiler from loading x again for each of its uses
//
// Each instruction set's file has its own copy of all this, hence the unnamed namespaces.

namespace oned::cpu {
namespace {

template <class Vector>
Vector load(const void* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
void store(void* to, Vector vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

template <class Vector, class Scalar>
Vector splat(Scalar value) {
  return value - Vector{};  // Unlike a sum, this keeps the sign of zero and so costs nothing.
}

template <class To, class From>
To bits_as(From from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

/// Copies fewer than `2 * kPiece` bytes without a call, which would spill the caller's vectors.
template <size_t kPiece>
[[gnu::always_inline]] inline void copy_short(void* to, const void* from, size_t bytes) {
  auto* target = static_cast<std::byte*>(to);
  const auto* source = static_cast<const std::byte*>(from);
  if (bytes >= kPiece) {
    __builtin_memcpy(target, source, kPiece);
    __builtin_memcpy(target + bytes - kPiece, source + bytes - kPiece, kPiece);
  } else if constexpr (kPiece > 1) {
    copy_short<kPiece / 2>(to, from, bytes);
  }
}

template <class Isa>
constexpr bool kHasMasks = requires(const float* from) { Isa::load_first(from, 1); };

template <class Element>
constexpr bool kIsQuantized = sizeof(Element) < sizeof(float);

/// Loads any elements as floats.
template <class Isa, class Element>
class Reader {
 public:
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;

  // A byte in the mantissa of 2^23 is that float plus the byte.
  explicit Reader(Decoding decoding = {})
      : bits_(splat<Ints>(decoding.flip | 0x4B000000)),
        zero_(splat<Floats>((sizeof(Element) == 1 ? 0x1p23F : 0) + decoding.zero)) {}

  Floats operator()(const Element* from) const {
    if constexpr (sizeof(Element) == 1) {
      return decode(Isa::load_bytes(from));
    } else if constexpr (sizeof(Element) == 2) {
      return decode(__builtin_convertvector(load<typename Isa::Shorts>(from), Ints));
    } else {
      return load<Floats>(from);
    }
  }

  /// The first `count` lanes. The others hold zero, as stored.
  [[gnu::always_inline]] Floats operator()(const Element* from, int64_t count) const {
    if (count >= Isa::kLanes) return (*this)(from);
    return part(from, count);
  }

  /// The same for at most a vector. With masks it costs little more than a whole one.
  [[gnu::always_inline]] Floats part(const Element* from, int64_t count) const {
    if constexpr (!kIsQuantized<Element> && requires { &Isa::load_first_floats; }) {
      return Isa::load_first_floats(from, count);
    } else if constexpr (!kHasMasks<Isa>) {
      Element padded[Isa::kLanes] = {};
      copy_short<sizeof padded / 2>(padded, from, count * sizeof(Element));
      return (*this)(padded);
    } else if constexpr (kIsQuantized<Element>) {
      return decode(Isa::load_first(from, count));
    } else {
      return Isa::load_first(from, count);
    }
  }

  Floats repeat(const Element* from) const {
    if constexpr (kIsQuantized<Element>) {
      return decode(splat<Ints>(int32_t{*from}));
    } else {
      return splat<Floats>(*from);
    }
  }

 private:
  Floats decode(Ints stored) const {
    if constexpr (sizeof(Element) == 1) return bits_as<Floats>(stored ^ bits_) - zero_;
    return __builtin_convertvector(stored, Floats) - zero_;
  }

  Ints bits_;
  Floats zero_;
};

/// Adding it rounds, and leaves the integer in the low bits, whatever its sign.
constexpr float kRounder = 0x1.8p23F;

/// Clamps floats, and stores them as floats or as rounded integers.
template <class Isa, class Element, bool kClamps = true>
class Writer {
 public:
  using Floats = typename Isa::Floats;

  explicit Writer(Clamp clamp = {})
      : min_(splat<Floats>(clamp.min)), max_(splat<Floats>(clamp.max)) {}

  void operator()(Element* to, Floats value) const {
    if constexpr (sizeof(Element) == 1) {
      Isa::store_bytes(to, encode(value));
    } else if constexpr (sizeof(Element) == 2) {
      store(to, __builtin_convertvector(encode(value), typename Isa::Shorts));
    } else {
      store(to, encode(value));
    }
  }

  [[gnu::always_inline]] void operator()(Element* to, Floats value, int64_t count) const {
    if (count >= Isa::kLanes) return (*this)(to, value);
    part(to, value, count);
  }

  [[gnu::always_inline]] void part(Element* to, Floats value, int64_t count) const {
    if constexpr (kHasMasks<Isa>) {
      Isa::store_first(to, encode(value), count);
    } else {
      Element padded[Isa::kLanes];
      (*this)(padded, value);
      copy_short<sizeof padded / 2>(to, padded, count * sizeof(Element));
    }
  }

  auto encode(Floats value) const {
    const Floats clamped = kClamps ? Isa::min(max_, Isa::max(min_, value)) : value;
    if constexpr (kIsQuantized<Element>) {
      return bits_as<typename Isa::Ints>(clamped + kRounder);
    } else {
      return clamped;
    }
  }

 private:
  Floats min_;
  Floats max_;
};

template <class Isa>
using PlainWriter = Writer<Isa, float, false>;

/// Clamps an array of float vectors. A bound takes the multipliers' time, so an infinite one is
/// left out.
template <class Isa, int kCount, class At>
[[gnu::always_inline]] inline void clamp_all(Clamp clamp, const At& at) {
  using Floats = typename Isa::Floats;
  if (clamp.min > -__builtin_inff()) {
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) at(i) = Isa::max(splat<Floats>(clamp.min), at(i));
  }
  if (clamp.max < __builtin_inff()) {
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) at(i) = Isa::min(splat<Floats>(clamp.max), at(i));
  }
}

/// Calls `body(index, lanes)` for each vector of `count` elements. All but the last are whole.
template <class Isa, class Body>
[[gnu::always_inline]] inline void for_each_vector(int64_t count, const Body& body) {
  int64_t index = 0;
  for (; index + Isa::kLanes <= count; index += Isa::kLanes) body(index, Isa::kLanes);
  if (index < count) body(index, count - index);
}

}  // namespace
}  // namespace oned::cpu
