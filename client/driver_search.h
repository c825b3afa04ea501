#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/base/child_process.h"

namespace oned {

/// Looks on this machine where ONE does, and last in the environment's PATH.
std::optional<std::filesystem::path> find_driver_here(const std::string& name,
                                                      const Environment& environment);
/// Those places, for a message.
std::string driver_places(const Environment& environment);

std::optional<std::filesystem::path> find_in_path(const std::string& name,
                                                  const Environment& environment);

}  // namespace oned
