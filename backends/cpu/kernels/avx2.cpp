#include <immintrin.h>

#include "backends/cpu/kernels/make_table.h"

namespace oned::cpu {
namespace {

struct Avx2 {
  using Floats = float __attribute__((vector_size(32)));
  using Ints = int32_t __attribute__((vector_size(32)));
  using Shorts = int16_t __attribute__((vector_size(16)));
  using Pairs = uint16_t __attribute__((vector_size(32)));
  using Words = uint32_t __attribute__((vector_size(32)));
  using Bytes = uint8_t __attribute__((vector_size(32)));
  static constexpr int kLanes = 8;
  static constexpr int kRegisters = 16;
  static constexpr int kBestVectors = 2;

  static Floats fma(Floats a, Floats b, Floats sum) { return _mm256_fmadd_ps(a, b, sum); }
  static Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
  static Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
  template <class Vector>
  static void keep_in_register([[maybe_unused]] Vector& x) {
#ifdef __AVX2__
    asm("" : "+x"(x));
#endif
  }

  static Ints load_bytes(const uint8_t* from) {
    return Ints(_mm256_cvtepu8_epi32(__m128i{load<int64_t>(from), 0}));
  }
  static Pairs load_byte_pairs(const uint8_t* from) {
    return Pairs(_mm256_cvtepu8_epi16(load<__m128i>(from)));
  }
  static Ints load_signed_pairs(const std::byte* from) {
    return Ints(_mm256_cvtepi8_epi16(load<__m128i>(from)));
  }
  static Floats load_first_floats(const float* from, int64_t count) {
    return _mm256_maskload_ps(from,
                              __m256i(Ints{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int>(count)));
  }
  static void store_bytes(uint8_t* to, Ints x) {
    // Each half gathers its low bytes where they belong, and zeros the rest.
    const Ints picks = {0x0c080400, -1, -1, -1, -1, 0x0c080400, -1, -1};
    const __m256i halves = _mm256_shuffle_epi8(__m256i(x), __m256i(picks));
    store(to, (_mm256_castsi256_si128(halves) | _mm256_extracti128_si256(halves, 1))[0]);
  }

  static Ints dot_i16(Ints sum, Ints a, Ints b) {
    return Ints(Words(sum) + Words(_mm256_madd_epi16(__m256i(a), __m256i(b))));
  }
};

}  // namespace

constinit const KernelTable kAvx2 = make_table<Avx2>("avx2");

}  // namespace oned::cpu
