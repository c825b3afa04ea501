#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/options/flags.h"

namespace oned {

/// The file O`name`.cfg, or nothing for the built-in O1. Fails as bad usage if there is neither.
std::optional<std::filesystem::path> find_optimization_group(const std::string& name);

/// Adds what the groups say, but for options that are given or `switched_off`.
void add_groups(const std::vector<std::string>& names, const std::set<std::string>& switched_off,
                Arguments& arguments);

}  // namespace oned
