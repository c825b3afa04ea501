#pragma once

#include <cstdlib>
#include <filesystem>

namespace oned {

inline constexpr char kDefaultPluginFolder[] = "/usr/local/lib/oned";

/// It need not exist.
inline std::filesystem::path plugin_folder() {
  const char* chosen = std::getenv("ONED_PLUGIN_DIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : kDefaultPluginFolder;
}

}  // namespace oned
