#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/base/bytes.h"

namespace oned {

/// What a package's MANIFEST lists. Paths start at the package's folder, and stay inside it.
struct Package {
  /// At least one, and each exists.
  std::vector<std::filesystem::path> models;
  std::vector<std::filesystem::path> configs;
};

/// Messages name files from the package's folder down.
Package read_package(const std::filesystem::path& folder);

/// Creates `parent`/<stem of `file_name`>, with the circle or TFLite file `model` under that name
/// and a MANIFEST. Returns that folder.
std::filesystem::path write_package(const std::filesystem::path& parent,
                                    const std::filesystem::path& file_name, const Bytes& model);

}  // namespace oned
