#pragma once

#include <immintrin.h>

#include "backends/cpu/kernels/make_table.h"

namespace oned::cpu {
namespace {

struct Avx512 {
  using Floats = float __attribute__((vector_size(64)));
  using Ints = int32_t __attribute__((vector_size(64)));
  using Shorts = int16_t __attribute__((vector_size(32)));
  using Pairs = uint16_t __attribute__((vector_size(64)));
  using Words = uint32_t __attribute__((vector_size(64)));
  using Bytes = uint8_t __attribute__((vector_size(64)));
  static constexpr int kLanes = 16;
  static constexpr int kRegisters = 32;
  static constexpr int kBestVectors = 3;
  // The forms without a mask start from an undefined vector, which g++ 12 warns of.
  static constexpr __mmask16 kAll = 0xffff;

  static Floats fma(Floats a, Floats b, Floats sum) { return _mm512_fmadd_ps(a, b, sum); }
  static Floats min(Floats a, Floats b) { return _mm512_maskz_min_ps(kAll, a, b); }
  static Floats max(Floats a, Floats b) { return _mm512_maskz_max_ps(kAll, a, b); }
  template <class Vector>
  static void keep_in_register([[maybe_unused]] Vector& x) {
#ifdef __AVX512F__
    asm("" : "+v"(x));
#endif
  }

  static Ints load_bytes(const uint8_t* from) {
    return Ints(_mm512_maskz_cvtepu8_epi32(kAll, load<__m128i>(from)));
  }
  static Pairs load_byte_pairs(const uint8_t* from) {
    return Pairs(_mm512_cvtepu8_epi16(load<__m256i>(from)));
  }
  static Ints load_signed_pairs(const std::byte* from) {
    return Ints(_mm512_cvtepi8_epi16(load<__m256i>(from)));
  }
  static void store_bytes(uint8_t* to, Ints x) {
    store(to, _mm512_maskz_cvtepi32_epi8(kAll, __m512i(x)));
  }

  static __mmask16 first(int64_t count) { return static_cast<__mmask16>((1U << count) - 1); }
  static Floats load_first(const float* from, int64_t count) {
    return _mm512_maskz_loadu_ps(first(count), from);
  }
  static Ints load_first(const uint8_t* from, int64_t count) {
    return Ints(_mm512_maskz_cvtepu8_epi32(kAll, _mm_maskz_loadu_epi8(first(count), from)));
  }
  static Ints load_first(const int16_t* from, int64_t count) {
    return __builtin_convertvector(Shorts(_mm256_maskz_loadu_epi16(first(count), from)), Ints);
  }
  static void store_first(int16_t* to, Ints x, int64_t count) {
    _mm256_mask_storeu_epi16(to, first(count), __m256i(__builtin_convertvector(x, Shorts)));
  }
  static void store_first(float* to, Floats x, int64_t count) {
    _mm512_mask_storeu_ps(to, first(count), x);
  }
  static void store_first(uint8_t* to, Ints x, int64_t count) {
    _mm_mask_storeu_epi8(to, first(count), _mm512_maskz_cvtepi32_epi8(kAll, __m512i(x)));
  }

  static Ints dot_i16(Ints sum, Ints a, Ints b) {
    return Ints(Words(sum) + Words(_mm512_madd_epi16(__m512i(a), __m512i(b))));
  }
};

}  // namespace
}  // namespace oned::cpu
