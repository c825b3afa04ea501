#pragma once

#include <iomanip>
#include <random>

#include "core/base/text.h"

namespace oned {

/// 16 hexadecimal digits that nobody else has.
inline std::string random_name() {
  std::random_device random;
  return concat(std::hex, std::setfill('0'), std::setw(8), random(), std::setw(8), random());
}

}  // namespace oned
