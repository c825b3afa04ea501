#include "backends/cpu/kernels/avx512.h"

namespace oned::cpu {
namespace {

struct BfloatProduct {
  using Word = float;  // Two bfloat16.
  using Sum = Avx512::Floats;
  using Out = float;
  static Sum add(Sum sum, Sum a, Sum weights) {
    return _mm512_dpbf16_ps(sum, __m512bh(a), __m512bh(weights));
  }
};

void narrow(const std::byte* in, std::byte* out, int64_t count) {
  const Reader<Avx512, float> read;
  for_each_vector<Avx512>(count, [&](int64_t i, int64_t lanes) {
    const __m256bh halves = _mm512_cvtneps_pbh(read(reinterpret_cast<const float*>(in) + i, lanes));
    _mm256_mask_storeu_epi16(out + 2 * i, Avx512::first(lanes), __m256i(halves));
  });
}

}  // namespace

constinit const BfloatKernels kAvx512Bfloat = {"avx512_bf16", gemm_kernels<Avx512, BfloatProduct>(),
                                               narrow};

}  // namespace oned::cpu
