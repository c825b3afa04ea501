#pragma once

#include <array>
#include <cstdint>

namespace oned {

/// Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011): the
/// block of random words for a key and the two halves of a counter.
inline std::array<uint32_t, 4> philox(uint64_t key, uint64_t counter_low, uint64_t counter_high) {
  const auto low = [](uint64_t word) { return static_cast<uint32_t>(word); };
  const auto high = [](uint64_t word) { return static_cast<uint32_t>(word >> 32); };
  std::array<uint32_t, 4> x = {low(counter_low), high(counter_low), low(counter_high),
                               high(counter_high)};
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t a = uint64_t{0xD2511F53} * x[0], b = uint64_t{0xCD9E8D57} * x[2];
    x = {high(b) ^ x[1] ^ (low(key) + round * 0x9E3779B9), low(b),
         high(a) ^ x[3] ^ (high(key) + round * 0xBB67AE85), low(a)};
  }
  return x;
}

/// In [0, 1), from the low 23 bits.
inline float unit_float(uint32_t word) { return static_cast<float>(word & 0x7fffff) * 0x1p-23F; }

}  // namespace oned
