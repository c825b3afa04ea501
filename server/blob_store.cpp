#include "server/blob_store.h"

#include <algorithm>
#include <vector>

#include "core/base/digest.h"
#include "core/base/file_chunks.h"
#include "proto/oned/v1/protocol.h"
#include "server/scratch_folder.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

/// Rounded up to a disk block, so that tiny files count too.
uint64_t footprint(const fs::path& file) { return round_up<uint64_t>(file_size(file), 4096); }

/// A blob's modification time is the time of its last use.
void mark_used(const fs::path& blob) { last_write_time(blob, fs::file_time_type::clock::now()); }

std::string hash_file(const fs::path& path) {
  Sha256 hash;
  read_in_chunks(path, v1::kChunkBytes, [&](std::string_view chunk) { hash.update(chunk); });
  return hash.finish();
}

}  // namespace

BlobStore::BlobStore(const fs::path& folder, Limits limits)
    : blobs_(folder / "blobs"), claims_(folder / "claims"), limits_(limits) {
  create_directories(blobs_);
  create_directories(claims_);
  for (const fs::path& blob : fs::directory_iterator(blobs_)) bytes_ += footprint(blob);
  trim();
}

bool BlobStore::has(const Caller& caller, const std::string& digest) {
  {
    const std::lock_guard lock(mutex_);
    if (!exists(claim_path(caller, digest)) || !exists(blobs_ / digest)) return false;
    mark_used(blobs_ / digest);
    if (verified_.contains(digest)) return true;
  }
  return is_intact(digest);
}

void BlobStore::add(const Caller& caller, const fs::path& file, const std::string& digest) {
  const fs::path claim = claim_path(caller, digest);
  const fs::path blob = blobs_ / digest;
  permissions(file, fs::perms::owner_read);
  const std::lock_guard lock(mutex_);
  const bool is_new = !exists(blob);
  rename(file, blob);
  if (is_new) bytes_ += footprint(blob);
  mark_used(blob);
  verified_.insert(digest);
  create_directory(claim.parent_path());
  if (!exists(claim)) write_file(claim, "");
}

std::string BlobStore::add_copy(const Caller& caller, const fs::path& file,
                                const fs::path& scratch) {
  const ScratchFolder folder(scratch);
  const fs::path copy = folder.path() / "copy";
  write_file(copy, map_file(file).span());
  std::string digest = hash_file(copy);
  add(caller, copy, digest);
  return digest;
}

bool BlobStore::link(const Caller& caller, const std::string& digest, const fs::path& target) {
  if (!has(caller, digest)) return false;
  create_hard_link(blobs_ / digest, target);
  return true;
}

void BlobStore::trim() {
  const std::lock_guard lock(mutex_);
  if (bytes_ <= limits_.bytes) return;
  std::vector<std::pair<fs::file_time_type, std::string>> by_age;
  for (const fs::path& blob : fs::directory_iterator(blobs_)) {
    by_age.emplace_back(last_write_time(blob), blob.filename());
  }
  std::ranges::sort(by_age);
  const auto sheltered_since = fs::file_time_type::clock::now() - limits_.shelter;
  for (const auto& [last_use, digest] : by_age) {
    if (bytes_ <= limits_.bytes || last_use > sheltered_since) break;
    drop(digest);
  }
}

fs::path BlobStore::claim_path(const Caller& caller, const std::string& digest) const {
  if (!v1::is_digest(digest)) {
    fail_as(ErrorKind::kUsage, "a digest must be 64 lower-case hexadecimal digits");
  }
  return claims_ / caller.user / digest;
}

bool BlobStore::is_intact(const std::string& digest) {
  const bool matches = hash_file(blobs_ / digest) == digest;
  const std::lock_guard lock(mutex_);
  if (matches) verified_.insert(digest);
  if (verified_.contains(digest)) return true;  // It may have been added again meanwhile.
  drop(digest);
  return false;
}

void BlobStore::drop(const std::string& digest) {
  for (const fs::path& owner : fs::directory_iterator(claims_)) remove(owner / digest);
  verified_.erase(digest);
  if (!exists(blobs_ / digest)) return;
  bytes_ -= std::min(bytes_, footprint(blobs_ / digest));
  remove(blobs_ / digest);
}

}  // namespace oned
