#include "core/ops/fingerprint.h"

#include <bit>
#include <cassert>
#include <cstring>
#include <utility>

namespace oned {
namespace {

using std::rotr;
using Key = std::span<const std::byte>;

constexpr uint64_t kPrime0 = 0xc3a5c85c97cb3127;
constexpr uint64_t kPrime1 = 0xb492b66fbe98f273;
constexpr uint64_t kPrime2 = 0x9ae16a3b2f90404f;
constexpr size_t kBlock = 64;

uint64_t word(Key key, size_t offset, size_t bytes = 8) {
  uint64_t value = 0;
  std::memcpy(&value, key.data() + offset, bytes);
  return value;
}

uint64_t fold_high(uint64_t x) { return x ^ x >> 47; }

uint64_t mix_two(uint64_t a, uint64_t b, uint64_t factor) {
  return fold_high((b ^ fold_high((a ^ b) * factor)) * factor) * factor;
}

uint64_t up_to_one_block(Key key) {
  const size_t size = key.size();
  const uint64_t factor = kPrime2 + 2 * size;
  if (size < 8) return mix_two(size + 8 * word(key, 0, 4), word(key, size - 4, 4), factor);
  const uint64_t last = word(key, size - 8);
  if (size <= 16) {
    const uint64_t first = word(key, 0) + kPrime2;
    return mix_two(rotr(last, 37) * factor + first, (rotr(first, 25) + last) * factor, factor);
  }
  // A round takes two words from the front and two from the back. Longer keys have a second.
  const auto round = [&](uint64_t lead, uint64_t next, uint64_t salt, uint64_t tail,
                         uint64_t rest) {
    const uint64_t sum = rotr(lead + next, 43) + rotr(tail, 30) + rest;
    return std::pair(sum, mix_two(sum, lead + rotr(next + salt, 18) + tail, factor));
  };
  const uint64_t first = word(key, 0) * (size <= 32 ? kPrime1 : kPrime2);
  const auto [sum, hash] =
      round(first, word(key, 8), kPrime2, last * factor, word(key, size - 16) * kPrime2);
  if (size <= 32) return hash;
  return round(word(key, 16) * factor, word(key, 24), first, (sum + word(key, size - 32)) * factor,
               (hash + word(key, size - 24)) * factor)
      .second;
}

/// Two words of state, which take in half a block at a time.
struct Lane {
  uint64_t low = 0;
  uint64_t high = 0;

  static Lane after(Key half, uint64_t seed, uint64_t salt) {
    const uint64_t start = seed + word(half, 0), sum = start + word(half, 8) + word(half, 16);
    const uint64_t last = word(half, 24);
    return {sum + last, rotr(salt + start + last, 21) + rotr(sum, 44) + start};
  }
};

struct State {
  uint64_t x;
  uint64_t y;
  uint64_t z;
  Lane front;
  Lane back;

  void absorb(Key block, uint64_t factor, uint64_t weight) {
    const uint64_t new_z =
        (rotr(x + y + front.low + word(block, 8), 37) * factor) ^ (back.high * weight);
    y = rotr(y + front.high + word(block, 48), 42) * factor + front.low * weight + word(block, 40);
    x = rotr(z + back.low, 33) * factor;
    z = new_z;
    front = Lane::after(block, front.high * factor, z + back.low);
    back = Lane::after(block.subspan(kBlock / 2), x + back.high, y + word(block, 16));
  }
};

}  // namespace

uint64_t fingerprint64(Key key) {
  assert(key.size() >= 4);
  if (key.size() <= kBlock) return up_to_one_block(key);
  constexpr uint64_t kSeed = 81, kStart = kSeed * kPrime1 + 113;
  State s{kSeed * kPrime2 + word(key, 0), kStart, fold_high(kStart * kPrime2 + 113) * kPrime2};
  for (size_t offset = 0; offset + kBlock < key.size(); offset += kBlock) {
    s.absorb(key.subspan(offset), kPrime1, 1);
  }
  const uint64_t factor = kPrime1 + 2 * (s.z & 0xff);
  s.back.low += (key.size() - 1) % kBlock;
  s.front.low += s.back.low;
  s.back.low += s.front.low;
  s.absorb(key.last(kBlock), factor, 9);
  return mix_two(mix_two(s.front.low, s.back.low, factor) + fold_high(s.y) * kPrime0 + s.z,
                 mix_two(s.front.high, s.back.high, factor) + s.x, factor);
}

}  // namespace oned
