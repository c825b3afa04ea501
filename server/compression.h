#pragma once

// HTTP's content codings.

#include <string>
#include <string_view>

namespace oned {

/// Takes gzip and deflate alike. Refuses what is damaged, or would exceed `max_bytes`.
std::string decompressed(std::string_view data, size_t max_bytes);
std::string compressed(std::string_view data, bool as_gzip);

}  // namespace oned
