#include "core/ops/ggml_blocks.h"

#include <cstring>

namespace oned {

static float half_at(const uint8_t* bytes) {
  uint16_t bits = 0;
  std::memcpy(&bits, bytes, sizeof bits);
  return half_to_float(bits);
}

void decode_ggml(const TensorView& tensor, int64_t first, std::span<float> values) {
  constexpr int kBlock = 32, kHalf = kBlock / 2;
  const DType type = tensor.dtype();
  const bool has_nibbles = type == DType::kGgmlQ4_0 || type == DType::kGgmlQ4_1;
  const int64_t block_bytes = byte_size(type, kBlock);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const uint8_t* block = tensor.as<uint8_t>().data() + (first + i) / kBlock * block_bytes;
    const uint8_t* codes = block + block_bytes - (has_nibbles ? kHalf : kBlock);
    const int64_t place = (first + i) % kBlock;
    const float scale = half_at(block);
    if (!has_nibbles) {
      values[i] = scale * static_cast<int8_t>(codes[place]);
      continue;
    }
    const int code = codes[place % kHalf] >> (place / kHalf * 4) & 15;
    values[i] = type == DType::kGgmlQ4_0 ? scale * (code - 8) : scale * code + half_at(block + 2);
  }
}

}  // namespace oned
