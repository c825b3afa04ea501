#pragma once

#include <filesystem>

namespace oned {

/// A fresh folder that goes away with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

std::filesystem::path source_folder();

/// The published models and data beside the repository. Skip the test if it does not exist.
std::filesystem::path shared_folder();

}  // namespace oned
