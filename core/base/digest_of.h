#pragma once

#include "core/base/digest.h"
#include "core/base/file_chunks.h"

namespace oned {

inline std::string digest_of(std::string_view text) {
  Sha256 hash;
  hash.update(text);
  return hash.finish();
}

inline std::string digest_of_file(const std::filesystem::path& path) {
  Sha256 hash;
  read_in_chunks(path, 256 << 10, [&](std::string_view chunk) { hash.update(chunk); });
  return hash.finish();
}

}  // namespace oned
