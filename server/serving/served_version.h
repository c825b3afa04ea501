#pragma once

#include "server/serving/lane.h"

namespace oned {

/// What the list of served models keeps of a version.
struct StoredVersion {
  int64_t number = 0;
  /// Its name among the models' folders.
  std::string folder;
  /// Whether an administrator loaded it.
  bool is_trusted = false;
  /// Who did.
  std::string user;
  /// Of the repository's files and settings that it came from.
  std::string fingerprint;
};

/// One version of a served model. Requests and sequences keep it after it has left the list.
class ServedVersion {
 public:
  ServedVersion(std::string its_name, StoredVersion its_record, std::filesystem::path its_path)
      : name(std::move(its_name)), stored(std::move(its_record)), path(std::move(its_path)) {}
  ServedVersion(const ServedVersion&) = delete;
  ServedVersion& operator=(const ServedVersion&) = delete;
  ~ServedVersion() {
    std::error_code left_for_the_next_start;
    if (!is_listed) remove_all(path, left_for_the_next_start);
  }

  bool is_apart() const { return !stored.is_trusted || lane->description().needs_driver; }

  /// Why it could not be opened the last time. Empty if it could.
  std::string problem() const {
    const std::lock_guard lock(mutex_);
    return problem_;
  }
  void set_problem(std::string problem) {
    const std::lock_guard lock(mutex_);
    problem_ = std::move(problem);
  }

  const std::string name;
  /// Fixed once it is listed.
  StoredVersion stored;
  const std::filesystem::path path;
  /// Null if its description is unreadable.
  std::shared_ptr<Lane> lane;
  /// Its files go with it unless this is set.
  std::atomic<bool> is_listed = false;
  /// When it was last loaded.
  std::atomic<size_t> known_bytes = 0;

 private:
  mutable std::mutex mutex_;
  std::string problem_;
};
using VersionPtr = std::shared_ptr<ServedVersion>;

struct ServedModel {
  std::string owner;
  bool is_from_repository = false;
  int64_t current = 0;
  std::map<int64_t, VersionPtr> versions;
};

/// By name.
using ServedModels = std::map<std::string, ServedModel, std::less<>>;

/// Reads the list in the models' folder, and removes what it does not name. The versions have no
/// lanes yet. Fails if it is damaged.
ServedModels read_served_models(const std::filesystem::path& folder);
void write_served_models(const std::filesystem::path& folder, const ServedModels& models);

}  // namespace oned
