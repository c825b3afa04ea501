#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string>
#include <unordered_set>

#include "server/caller.h"

namespace oned {

/// Files by their SHA-256. Bytes are stored once, but a caller has only those that it added.
/// Thread-safe. A malformed digest fails as bad usage.
class BlobStore {
 public:
  struct Limits {
    uint64_t bytes = 0;
    /// A blob stays this long after a use, even above the limit, so that a job finds its inputs.
    std::chrono::seconds shelter = std::chrono::minutes(10);
  };

  BlobStore(const std::filesystem::path& folder, Limits limits);

  /// Counts as a use.
  bool has(const Caller& caller, const std::string& digest);

  /// Moves `file` into the store. The daemon itself must have computed `digest`.
  void add(const Caller& caller, const std::filesystem::path& file, const std::string& digest);

  /// Leaves `file` where it is, and returns its digest. `scratch` is on the store's file system.
  std::string add_copy(const Caller& caller, const std::filesystem::path& file,
                       const std::filesystem::path& scratch);

  /// Makes a read-only file at `target`, which outlasts the blob. False if the caller lacks it.
  bool link(const Caller& caller, const std::string& digest, const std::filesystem::path& target);

  /// Drops the blobs that were unused for longest, until the rest fit the limit.
  void trim();

 private:
  std::filesystem::path claim_path(const Caller& caller, const std::string& digest) const;
  bool is_intact(const std::string& digest);
  void drop(const std::string& digest);

  const std::filesystem::path blobs_;
  /// Holds an empty file, <user>/<digest>, for each blob of each caller.
  const std::filesystem::path claims_;
  const Limits limits_;

  std::mutex mutex_;
  uint64_t bytes_ = 0;
  /// The blobs that this process has hashed. Others may have been cut short by a power failure.
  std::unordered_set<std::string> verified_;
};

}  // namespace oned
