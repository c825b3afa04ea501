#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace oned {

/// The places of what ONE keeps in `<prefix>/NAME`: the user's own, this installation's, and that
/// of ONE's package, which vendors' packages add to.
std::vector<std::filesystem::path> one_folders(std::string_view name);

/// The entries of that name at any depth of `folder`, sorted. What cannot be read has none.
std::vector<std::filesystem::path> find_below(const std::filesystem::path& folder,
                                              const std::filesystem::path& name);

}  // namespace oned
