#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <unordered_set>

#include "core/base/bytes.h"
#include "server/caller.h"
#include "server/jobs/ledger.h"

namespace google::protobuf {
class MessageLite;
}

namespace oned {

/// Files by their SHA-256. Bytes are stored once, but a caller has only those that it added.
/// Thread-safe. A malformed digest fails as bad usage.
class BlobStore {
 public:
  struct Limits {
    uint64_t bytes = 0;
    /// A blob stays this long after a use, even above the limit, so that a job finds its inputs.
    std::chrono::seconds shelter = std::chrono::minutes(10);
    /// For each user who is no administrator.
    uint64_t user_bytes = UINT64_MAX;
  };

  using Digests = std::set<std::string>;

  /// In a farm, it is a cache of the blobs that the ledger has.
  BlobStore(const std::filesystem::path& folder, Limits limits, Ledger* ledger = nullptr);

  /// Counts as a use, and fetches it from the farm if need be.
  bool has(const Caller& caller, const std::string& digest);
  /// Does neither.
  bool holds(const Caller& caller, const std::string& digest) const;
  /// Refuses a caller who would be over their quota with that many more bytes.
  void require_room(const Caller& caller, uint64_t bytes) const;

  /// Moves `file` into the store. The daemon itself must have computed `digest`.
  void add(const Caller& caller, const std::filesystem::path& file, const std::string& digest);

  /// These return the digest.
  std::string add(const Caller& caller, const std::filesystem::path& file);
  std::string add_copy(const Caller& caller, const std::filesystem::path& file);
  std::string add_message(const Caller& caller, const google::protobuf::MessageLite& message);
  /// False if the caller lacks it.
  bool read(const Caller& caller, const std::string& digest,
            google::protobuf::MessageLite& message);
  /// Refuses a blob that the caller lacks.
  Bytes map(const Caller& caller, const std::string& digest);
  /// Has the ledger keep it safe. Refuses, as retryable, a blob that the caller lacks.
  void keep(const Caller& caller, const std::string& digest);

  /// Makes a read-only file at `target`, which outlasts the blob. False if the caller lacks it.
  bool link(const Caller& caller, const std::string& digest, const std::filesystem::path& target);

  /// Drops the blobs that were unused for longest, until the rest fit the limit.
  void trim();
  /// Drops those, of one user or of all, that were unused for that long. Returns their bytes.
  uint64_t drop_unused(const std::optional<std::string>& user, std::chrono::duration<double> age);
  /// Neither drops what `needed` names.
  void spare(std::function<Digests()> needed);
  uint64_t bytes() const;
  const Limits& limits() const { return limits_; }

 private:
  std::filesystem::path claim_path(const Caller& caller, const std::string& digest) const;
  bool is_intact(const std::string& digest);
  Digests spared() const;
  std::filesystem::path draft_path() const;
  // These need the lock.
  void drop_claim(const std::string& user, const std::string& digest);
  void drop(const std::string& digest);

  const std::filesystem::path blobs_;
  /// Holds an empty file, <user>/<digest>, for each blob of each caller.
  const std::filesystem::path claims_;
  const Limits limits_;
  Ledger* const ledger_;

  mutable std::mutex mutex_;
  uint64_t bytes_ = 0;
  std::map<std::string, uint64_t> bytes_by_user_;
  std::function<Digests()> needed_;
  /// The blobs that this process has hashed. Others may have been cut short by a power failure.
  std::unordered_set<std::string> verified_;
};

}  // namespace oned
