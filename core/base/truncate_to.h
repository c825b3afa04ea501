#pragma once

#include <cmath>
#include <limits>

namespace oned {

/// Towards zero. Where a cast is undefined, it gives the nearest value of the type, and 0 for NaN.
template <class Integer>
Integer truncate_to(double real) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(real)) return 0;
  if (real <= static_cast<double>(Limits::min())) return Limits::min();
  return real >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<Integer>(real);
}

}  // namespace oned
