#pragma once

#include "core/base/digest.h"

namespace oned {

inline std::string digest_of(std::string_view content) {
  Sha256 hash;
  hash.update(content);
  return hash.finish();
}

}  // namespace oned
