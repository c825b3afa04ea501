#pragma once

// For what must outlast a power failure.

#include <filesystem>
#include <string_view>

namespace oned {

/// A file, or a folder with all that it holds.
void sync_to_disk(const std::filesystem::path& path);

/// Replaces the file at once.
void write_durably(const std::filesystem::path& path, std::string_view text);

}  // namespace oned
