#include "backends/cpu/kernels/neon.h"

namespace oned::cpu {
namespace {

struct NeonDot : Neon {
  static constexpr int32_t kByteShift = 128;
  static Ints dot_u8(Ints sum, Ints a, Ints b) {
    return vdotq_s32(sum, int8x16_t(a), int8x16_t(b));
  }
};

}  // namespace

constinit const KernelTable kNeonDot = make_table<NeonDot>("neon_dot");

}  // namespace oned::cpu
