#pragma once

#include <filesystem>

namespace oned {

/// Absolute, and with its links followed as far as they can be. It need not exist.
inline std::filesystem::path real_path(const std::filesystem::path& path) {
  std::error_code unreadable;
  const std::filesystem::path real = weakly_canonical(absolute(path), unreadable);
  return unreadable ? absolute(path).lexically_normal() : real;
}

/// Whether `path` is `folder` or lies below it, once the links of both are followed.
inline bool lies_in(const std::filesystem::path& folder, const std::filesystem::path& path) {
  return *real_path(path).lexically_relative(real_path(folder)).begin() != "..";
}

}  // namespace oned
