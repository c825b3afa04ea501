#pragma once

#include <filesystem>

#include "core/options/flags.h"

namespace oned {

/// The flags that the file's [oned] section gives. Its faults are thrown together, with their
/// lines.
Arguments read_config_file(const std::filesystem::path& path);

}  // namespace oned
