#pragma once

// Takes the place of the compiler's header, so that the kernels of an instruction set which this
// CPU lacks still compile and run. Each intrinsic is a plain loop over its lanes.

#include <cstdint>

using __m128i = long long __attribute__((vector_size(16)));
using __m256i = long long __attribute__((vector_size(32)));
using __m512i = long long __attribute__((vector_size(64)));
using __m256 = float __attribute__((vector_size(32)));
using __m512 = float __attribute__((vector_size(64)));
using __m256bh = uint16_t __attribute__((vector_size(32)));
using __m512bh = uint16_t __attribute__((vector_size(64)));
using __mmask16 = uint16_t;

namespace stand_in {

template <class Lane, class Vector>
[[gnu::always_inline]] inline Lane lane(const Vector& vector, unsigned index) {
  Lane value;
  __builtin_memcpy(&value, reinterpret_cast<const char*>(&vector) + index * sizeof value,
                   sizeof value);
  return value;
}

/// A vector of `compute(index)`, with zeros where `mask` has none.
template <class Vector, class Lane, class Compute>
[[gnu::noinline]] Vector each(const Compute& compute, uint32_t mask = ~0U) {
  Lane lanes[sizeof(Vector) / sizeof(Lane)];
  for (unsigned i = 0; i < sizeof(Vector) / sizeof(Lane); ++i) {
    lanes[i] = (mask >> i & 1) != 0 ? static_cast<Lane>(compute(i)) : Lane{};
  }
  return __builtin_bit_cast(Vector, lanes);
}

template <class Floats>
Floats fma(Floats a, Floats b, Floats c) {
  return each<Floats, float>([&](unsigned i) { return __builtin_fmaf(a[i], b[i], c[i]); });
}

template <class Floats>
Floats min(Floats a, Floats b, uint32_t mask = ~0U) {
  return each<Floats, float>([&](unsigned i) { return a[i] < b[i] ? a[i] : b[i]; }, mask);
}

template <class Floats>
Floats max(Floats a, Floats b, uint32_t mask = ~0U) {
  return each<Floats, float>([&](unsigned i) { return a[i] > b[i] ? a[i] : b[i]; }, mask);
}

/// Adds the products within each 32-bit lane to `sum`, wrapping around.
template <class A, class B, class Ints>
Ints dot(Ints sum, Ints a, Ints b) {
  constexpr unsigned kTerms = 4 / sizeof(A);
  return each<Ints, uint32_t>([&](unsigned i) {
    int64_t total = lane<int32_t>(sum, i);
    for (unsigned k = i * kTerms; k < (i + 1) * kTerms; ++k) total += lane<A>(a, k) * lane<B>(b, k);
    return total;
  });
}

template <class Vector, class Lane>
Vector load(uint32_t mask, const void* from) {
  return each<Vector, Lane>([&](unsigned i) { return static_cast<const Lane*>(from)[i]; }, mask);
}

template <class Lane, class Vector>
void store(void* to, uint32_t mask, Vector x) {
  for (unsigned i = 0; i < sizeof(Vector) / sizeof(Lane); ++i) {
    if ((mask >> i & 1) != 0) static_cast<Lane*>(to)[i] = lane<Lane>(x, i);
  }
}

}  // namespace stand_in

inline __m256 _mm256_fmadd_ps(__m256 a, __m256 b, __m256 c) { return stand_in::fma(a, b, c); }
inline __m256 _mm256_min_ps(__m256 a, __m256 b) { return stand_in::min(a, b); }
inline __m256 _mm256_max_ps(__m256 a, __m256 b) { return stand_in::max(a, b); }
inline __m256i _mm256_madd_epi16(__m256i a, __m256i b) {
  return stand_in::dot<int16_t, int16_t>(__m256i{}, a, b);
}
inline __m256i _mm256_cvtepu8_epi32(__m128i a) {
  return stand_in::each<__m256i, int32_t>(
      [&](unsigned i) { return stand_in::lane<uint8_t>(a, i); });
}
inline __m256i _mm256_cvtepu8_epi16(__m128i a) {
  return stand_in::each<__m256i, int16_t>(
      [&](unsigned i) { return stand_in::lane<uint8_t>(a, i); });
}
inline __m256i _mm256_cvtepi8_epi16(__m128i a) {
  return stand_in::each<__m256i, int16_t>([&](unsigned i) { return stand_in::lane<int8_t>(a, i); });
}
inline __m256 _mm256_maskload_ps(const float* from, __m256i mask) {
  return stand_in::each<__m256, float>(
      [&](unsigned i) { return stand_in::lane<int32_t>(mask, i) < 0 ? from[i] : 0; });
}
inline __m256i _mm256_shuffle_epi8(__m256i a, __m256i picks) {
  return stand_in::each<__m256i, uint8_t>([&](unsigned i) {
    const auto pick = stand_in::lane<uint8_t>(picks, i);
    return pick >= 128 ? 0 : stand_in::lane<uint8_t>(a, i / 16 * 16 + pick % 16);
  });
}
inline __m128i _mm256_extracti128_si256(__m256i a, int half) {
  return stand_in::lane<__m128i>(a, half);
}
inline __m128i _mm256_castsi256_si128(__m256i a) { return stand_in::lane<__m128i>(a, 0); }

inline __m512 _mm512_fmadd_ps(__m512 a, __m512 b, __m512 c) { return stand_in::fma(a, b, c); }
inline __m512 _mm512_maskz_min_ps(__mmask16 k, __m512 a, __m512 b) {
  return stand_in::min(a, b, k);
}
inline __m512 _mm512_maskz_max_ps(__mmask16 k, __m512 a, __m512 b) {
  return stand_in::max(a, b, k);
}
inline __m512i _mm512_madd_epi16(__m512i a, __m512i b) {
  return stand_in::dot<int16_t, int16_t>(__m512i{}, a, b);
}
inline __m512i _mm512_dpwssd_epi32(__m512i sum, __m512i a, __m512i b) {
  return stand_in::dot<int16_t, int16_t>(sum, a, b);
}
inline __m512i _mm512_dpbusd_epi32(__m512i sum, __m512i a, __m512i b) {
  return stand_in::dot<uint8_t, int8_t>(sum, a, b);
}
inline __m512 _mm512_dpbf16_ps(__m512 sum, __m512bh a, __m512bh b) {
  const auto real = [](uint32_t half) { return __builtin_bit_cast(float, half << 16); };
  return stand_in::each<__m512, float>([&](unsigned i) {
    return sum[i] + real(a[2 * i + 1]) * real(b[2 * i + 1]) + real(a[2 * i]) * real(b[2 * i]);
  });
}
inline __m256bh _mm512_cvtneps_pbh(__m512 a) {
  return stand_in::each<__m256bh, uint16_t>([&](unsigned i) {
    const auto bits = stand_in::lane<uint32_t>(a, i);
    return (__builtin_isnan(a[i]) ? bits | 1 << 22 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  });
}
inline __m512i _mm512_maskz_cvtepu8_epi32(__mmask16 k, __m128i a) {
  return stand_in::each<__m512i, int32_t>([&](unsigned i) { return stand_in::lane<uint8_t>(a, i); },
                                          k);
}
inline __m512i _mm512_cvtepu8_epi16(__m256i a) {
  return stand_in::each<__m512i, int16_t>(
      [&](unsigned i) { return stand_in::lane<uint8_t>(a, i); });
}
inline __m512i _mm512_cvtepi8_epi16(__m256i a) {
  return stand_in::each<__m512i, int16_t>([&](unsigned i) { return stand_in::lane<int8_t>(a, i); });
}
inline __m128i _mm512_maskz_cvtepi32_epi8(__mmask16 k, __m512i a) {
  return stand_in::each<__m128i, uint8_t>([&](unsigned i) { return stand_in::lane<int32_t>(a, i); },
                                          k);
}
inline __m512 _mm512_maskz_loadu_ps(__mmask16 k, const void* from) {
  return stand_in::load<__m512, float>(k, from);
}
inline __m128i _mm_maskz_loadu_epi8(__mmask16 k, const void* from) {
  return stand_in::load<__m128i, uint8_t>(k, from);
}
inline __m256i _mm256_maskz_loadu_epi16(__mmask16 k, const void* from) {
  return stand_in::load<__m256i, int16_t>(k, from);
}
inline void _mm256_mask_storeu_epi16(void* to, __mmask16 k, __m256i a) {
  stand_in::store<int16_t>(to, k, a);
}
inline void _mm512_mask_storeu_ps(void* to, __mmask16 k, __m512 a) {
  stand_in::store<float>(to, k, a);
}
inline void _mm_mask_storeu_epi8(void* to, __mmask16 k, __m128i a) {
  stand_in::store<uint8_t>(to, k, a);
}
