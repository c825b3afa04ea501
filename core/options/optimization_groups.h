#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace oned {

/// The file of the group `O<name>`, or nothing for the built-in O1 if no file has that name. Fails
/// as bad usage, saying where it looked, if there is no such group.
std::optional<std::filesystem::path> find_optimization_group(const std::string& name);

}  // namespace oned
