#include "backends/cpu/kernels/avx512.h"

namespace oned::cpu {
namespace {

struct Avx512Vnni : Avx512 {
  static Ints dot_i16(Ints sum, Ints a, Ints b) {
    return Ints(_mm512_dpwssd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
  }
  static Ints dot_u8(Ints sum, Ints a, Ints b) {
    return Ints(_mm512_dpbusd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
  }
};

}  // namespace

constinit const KernelTable kAvx512Vnni = make_table<Avx512Vnni>("avx512_vnni");

}  // namespace oned::cpu
