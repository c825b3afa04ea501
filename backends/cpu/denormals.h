#pragma once

#include <cstdint>

namespace oned::cpu {

/// While it lives, this thread takes denormal floats as zero. Many CPUs are a hundred times slower
/// on them, and in a layer's sums they are far below the rounding error.
class DenormalsAsZero {
 public:
  DenormalsAsZero() : before_(control()) { set_control(before_ | kBits); }
  ~DenormalsAsZero() { set_control(before_); }
  DenormalsAsZero(const DenormalsAsZero&) = delete;
  DenormalsAsZero& operator=(const DenormalsAsZero&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kBits = 0x8040;
  static uint64_t control() { return __builtin_ia32_stmxcsr(); }
  static void set_control(uint64_t bits) { __builtin_ia32_ldmxcsr(bits); }
#elif defined(__aarch64__)
  static constexpr uint64_t kBits = 1 << 24;
  static uint64_t control() { return __builtin_aarch64_get_fpcr64(); }
  static void set_control(uint64_t bits) { __builtin_aarch64_set_fpcr64(bits); }
#else
  static constexpr uint64_t kBits = 0;
  static uint64_t control() { return 0; }
  static void set_control(uint64_t /*bits*/) {}
#endif

  uint64_t before_;
};

}  // namespace oned::cpu
