#pragma once

#include <cstdint>

namespace oned {

/// How often our code has called `new`, or allocated a Buffer, on any thread.
int64_t allocations();

}  // namespace oned
