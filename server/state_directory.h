#pragma once

#include <filesystem>

#include "core/base/file.h"

namespace oned {

/// The folder where a daemon keeps its files. It is locked while this object lives.
class StateDirectory {
 public:
  /// Creates it if needed. Fails if another daemon has it, or if its format is not ours.
  explicit StateDirectory(std::filesystem::path path);

  std::filesystem::path store() const { return path_ / "store"; }
  const std::filesystem::path& path() const { return path_; }
  /// For what backends are slow to make again.
  std::filesystem::path cache() const { return path_ / "cache"; }
  std::filesystem::path jobs() const { return path_ / "jobs.sqlite"; }
  std::filesystem::path models() const { return path_ / "models"; }
  /// For uploads and jobs in progress. It starts empty.
  std::filesystem::path scratch() const { return path_ / "scratch"; }

 private:
  void lock();
  void check_format() const;

  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace oned
