#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace oned::opencl {

/// What is slow to make again, in files that processes share. An entry that is damaged or cannot be
/// written counts as absent.
class DiskCache {
 public:
  /// It keeps nothing if `folder` is empty. Caches with different scopes share no entry.
  DiskCache(std::filesystem::path folder, std::string scope)
      : folder_(std::move(folder)), scope_(std::move(scope)) {}

  bool keeps() const { return !folder_.empty(); }
  /// `kind` is the file's extension.
  std::optional<std::string> load(std::string_view kind, std::string_view key) const;
  void store(std::string_view kind, std::string_view key, std::string_view value) const;

 private:
  std::filesystem::path path_of(std::string_view kind, std::string_view key) const;

  std::filesystem::path folder_;
  std::string scope_;
};

}  // namespace oned::opencl
