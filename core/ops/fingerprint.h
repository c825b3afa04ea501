#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace oned {

/// FarmHash's Fingerprint64 (Geoff Pike, 2014), whose values LSH_PROJECTION models are trained on.
/// For keys of at least 4 bytes.
uint64_t fingerprint64(std::span<const std::byte> key);

}  // namespace oned
