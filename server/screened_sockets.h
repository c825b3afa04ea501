#pragma once

#include <cstddef>

namespace oned {

/// Passes all that gRPC reads from this socket through a MessageScreen. Thread-safe.
void screen_messages(int socket, size_t max_bytes);

}  // namespace oned
