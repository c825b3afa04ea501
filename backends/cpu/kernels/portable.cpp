#include "backends/cpu/kernels/make_table.h"

namespace oned::cpu {
namespace {

/// Vector extensions alone, for any CPU.
struct Portable {
  using Floats = float __attribute__((vector_size(16)));
  using Ints = int32_t __attribute__((vector_size(16)));
  using Shorts = int16_t __attribute__((vector_size(8)));
  using Pairs = uint16_t __attribute__((vector_size(16)));
  using Words = uint32_t __attribute__((vector_size(16)));
  using Bytes = uint8_t __attribute__((vector_size(16)));
  static constexpr int kLanes = 4;
  static constexpr int kRegisters = 14;  // Two-operand instructions need room for copies.
  static constexpr int kBestVectors = 2;

  static Floats fma(Floats a, Floats b, Floats sum) { return a * b + sum; }
  static Floats min(Floats a, Floats b) { return a < b ? a : b; }
  static Floats max(Floats a, Floats b) { return a > b ? a : b; }
  static void keep_in_register(Floats& /*x*/) {}

  static Ints load_bytes(const uint8_t* from) { return Ints{from[0], from[1], from[2], from[3]}; }
  static Pairs load_byte_pairs(const uint8_t* from) {
    using Few = uint8_t __attribute__((vector_size(8)));
    return __builtin_convertvector(load<Few>(from), Pairs);
  }
  static Ints load_signed_pairs(const std::byte* from) {
    using Few = int8_t __attribute__((vector_size(8)));
    return Ints(__builtin_convertvector(load<Few>(from), Pairs));
  }
  static void store_bytes(uint8_t* to, Ints x) {
    using Few = uint8_t __attribute__((vector_size(4)));
    store(to, __builtin_convertvector(x, Few));
  }

  static Ints dot_i16(Ints sum, Ints a, Ints b) {
#ifdef __SSE2__
    using Signed = int16_t __attribute__((vector_size(16)));
    return Ints(Words(sum) + Words(__builtin_ia32_pmaddwd128(Signed(a), Signed(b))));
#else
    return Ints(Words(sum) + Words((a << 16 >> 16) * (b << 16 >> 16)) +
                Words((a >> 16) * (b >> 16)));
#endif
  }
};

/// On x86 each lane is a call of libm, so this serves only where the bits must be everyone's.
struct PortableFused : Portable {
  [[gnu::noinline]] static Floats fma(Floats a, Floats b, Floats sum) {
    for (int i = 0; i < kLanes; ++i) sum[i] = __builtin_fmaf(a[i], b[i], sum[i]);
    return sum;
  }
};

constexpr KernelTable exact_table() {
  KernelTable table = make_table<Portable>("portable_exact");
  set_fusing_kernels<PortableFused>(table);
  return table;
}

}  // namespace

constinit const KernelTable kPortable = make_table<Portable>("portable");
constinit const KernelTable kPortableExact = exact_table();

}  // namespace oned::cpu
