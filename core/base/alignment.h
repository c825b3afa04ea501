#pragma once

#include <cstdint>

#include "core/base/bytes.h"

namespace oned {

/// These bytes if they start at a multiple of `alignment`, and else a copy that does.
inline Bytes aligned(Bytes bytes, size_t alignment) {
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignment == 0) return bytes;
  return Bytes::copy_of(bytes.span());
}

}  // namespace oned
