// Prints, as JSON, how many multiply-adds a second one core can do: in float32, and in 8 bits
// without saturating. It is built for the CPU that builds it.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>

#ifdef __x86_64__
#include <immintrin.h>
#define ONED_VECTOR "+v"
#else
#include <arm_neon.h>
#define ONED_VECTOR "+w"
#endif

namespace {

#if defined(__AVX512BW__)
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));

#if defined(__AVX512VNNI__)
constexpr int kTerms = 4;
Ints dot(Ints sum, Ints a) {
  return Ints(_mm512_dpbusd_epi32(__m512i(sum), __m512i(a), __m512i(a)));
}
#elif defined(__AVX512BW__)
constexpr int kTerms = 2;
Ints dot(Ints sum, Ints a) { return sum + Ints(_mm512_madd_epi16(__m512i(a), __m512i(a))); }
#elif defined(__AVX2__)
constexpr int kTerms = 2;
Ints dot(Ints sum, Ints a) { return sum + Ints(_mm256_madd_epi16(__m256i(a), __m256i(a))); }
#elif defined(__ARM_FEATURE_DOTPROD)
constexpr int kTerms = 4;
Ints dot(Ints sum, Ints a) { return vdotq_s32(sum, int8x16_t(a), int8x16_t(a)); }
#else
constexpr int kTerms = 1;
Ints dot(Ints sum, Ints a) { return sum + a * a; }
#endif

/// As parameters, the sums stay in registers.
template <class Vector, class Step, class... Sums>
void add_up(int steps, const Step& step, Vector factor, Sums... sums) {
  const auto advance = [&](Vector sum) {
    sum = step(sum, factor);
    asm volatile("" : ONED_VECTOR(sum), ONED_VECTOR(factor));
    return sum;
  };
  while (steps-- > 0) ((sums = advance(sums)), ...);
}

/// Lanes a second, in the best of many short spells.
template <class Vector, class Step>
double rate(const Step& step) {
  constexpr int kChains = 12, kSteps = 100'000;
  double best = 0;
  for (int spell = 0; spell < 1000; ++spell) {
    const Vector x = {};
    const auto start = std::chrono::steady_clock::now();
    add_up(kSteps, step, x, x, x, x, x, x, x, x, x, x, x, x, x);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::max(best, kChains * kSteps * kLanes / taken.count());
  }
  return best;
}

}  // namespace

int main() {
  std::printf("{\"float32\": %g, \"integer\": %g}\n",
              rate<Floats>([](Floats sum, Floats a) { return a * a + sum; }),
              kTerms * rate<Ints>([](Ints sum, Ints a) { return dot(sum, a); }));
}
