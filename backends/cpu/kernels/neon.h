#pragma once

#include <arm_neon.h>

#include "backends/cpu/kernels/make_table.h"

namespace oned::cpu {
namespace {

struct Neon {
  using Floats = float __attribute__((vector_size(16)));
  using Ints = int32_t __attribute__((vector_size(16)));
  using Shorts = int16_t __attribute__((vector_size(8)));
  using Pairs = uint16_t __attribute__((vector_size(16)));
  using Words = uint32_t __attribute__((vector_size(16)));
  using Bytes = uint8_t __attribute__((vector_size(16)));
  static constexpr int kLanes = 4;
  static constexpr int kRegisters = 32;
  static constexpr int kBestVectors = 3;

  static Floats fma(Floats a, Floats b, Floats sum) { return vfmaq_f32(sum, a, b); }
  // FMIN and FMAX would treat NaN and the sign of zero otherwise than the other instruction sets.
  static Floats min(Floats a, Floats b) { return a < b ? a : b; }
  static Floats max(Floats a, Floats b) { return a > b ? a : b; }
  static void keep_in_register(Floats& /*x*/) {}

  static Ints load_bytes(const uint8_t* from) {
    return Ints(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(load<uint32_t>(from))))));
  }
  static Pairs load_byte_pairs(const uint8_t* from) { return vmovl_u8(vld1_u8(from)); }
  static Ints load_signed_pairs(const std::byte* from) {
    return Ints(vmovl_s8(load<int8x8_t>(from)));
  }
  static void store_bytes(uint8_t* to, Ints x) {
    const uint8x16_t picks = {0, 4, 8, 12};
    store(to, Words(vqtbl1q_u8(uint8x16_t(x), picks))[0]);
  }

  static Ints dot_i16(Ints sum, Ints a, Ints b) {
    const auto x = int16x8_t(a), y = int16x8_t(b);
    const Ints pairs =
        vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
    return Ints(Words(sum) + Words(pairs));
  }
};

}  // namespace
}  // namespace oned::cpu
