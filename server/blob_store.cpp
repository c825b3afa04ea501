#include "server/blob_store.h"

#include <google/protobuf/message_lite.h>

#include <algorithm>
#include <vector>

#include "core/base/digest_of.h"
#include "core/base/random_name.h"
#include "proto/oned/v1/protocol.h"
#include "server/durable.h"
#include "server/refusal.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

/// Rounded up to a disk block, so that tiny files count too.
uint64_t footprint(const fs::path& file) { return round_up<uint64_t>(file_size(file), 4096); }

/// A blob's modification time is the time of its last use.
void mark_used(const fs::path& blob) { last_write_time(blob, fs::file_time_type::clock::now()); }

}  // namespace

BlobStore::BlobStore(const fs::path& folder, Limits limits, Ledger* ledger)
    : blobs_(folder / "blobs"), claims_(folder / "claims"), limits_(limits), ledger_(ledger) {
  remove_all(draft_path().parent_path());
  for (const fs::path& part : {blobs_, claims_, draft_path().parent_path()})
    create_directories(part);
  std::map<fs::path, uint64_t> sizes;
  for (const fs::path& blob : fs::directory_iterator(blobs_))
    bytes_ += sizes[blob.filename()] = footprint(blob);
  for (const fs::path& owner : fs::directory_iterator(claims_)) {
    for (const fs::path& claim : fs::directory_iterator(owner))
      bytes_by_user_[owner.filename()] += sizes[claim.filename()];
  }
}

fs::path BlobStore::draft_path() const { return blobs_.parent_path() / "drafts" / random_name(); }

bool BlobStore::holds(const Caller& caller, const std::string& digest) const {
  return exists(claim_path(caller, digest)) && exists(blobs_ / digest);
}

bool BlobStore::has(const Caller& caller, const std::string& digest) {
  if (std::unique_lock lock(mutex_); holds(caller, digest)) {
    mark_used(blobs_ / digest);
    if (verified_.contains(digest)) return true;
    lock.unlock();
    if (is_intact(digest)) return true;
  }
  const fs::path draft = draft_path();
  if (ledger_ == nullptr || !ledger_->fetch_blob(caller.user, digest, draft)) return false;
  add(caller, draft, digest);
  return true;
}

void BlobStore::require_room(const Caller& caller, uint64_t bytes) const {
  const std::lock_guard lock(mutex_);
  const auto used = bytes_by_user_.find(caller.user);
  if (used != bytes_by_user_.end()) bytes += used->second;
  if (caller.is_admin() || bytes <= limits_.user_bytes) return;
  refuse(Code::kExhausted, "your files would take ", divide_up<uint64_t>(bytes, 1 << 20),
         " MiB, and your quota is the daemon's --user_megabytes of ", limits_.user_bytes >> 20,
         "; `onecc gc --older_than_days 0` frees them");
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
  if (exists(claim)) return;
  write_file(claim, "");
  bytes_by_user_[caller.user] += footprint(blob);
}

std::string BlobStore::add_copy(const Caller& caller, const fs::path& file) {
  const fs::path draft = draft_path();
  write_file(draft, map_file(file).span());
  return add(caller, draft);
}

std::string BlobStore::add(const Caller& caller, const fs::path& file) {
  std::string digest = digest_of_file(file);
  add(caller, file, digest);
  return digest;
}

std::string BlobStore::add_message(const Caller& caller,
                                   const google::protobuf::MessageLite& message) {
  const fs::path draft = draft_path();
  write_file(draft, message.SerializeAsString());
  return add(caller, draft);
}

bool BlobStore::read(const Caller& caller, const std::string& digest,
                     google::protobuf::MessageLite& message) {
  if (!has(caller, digest)) return false;
  const Bytes bytes = map_file(blobs_ / digest);
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

Bytes BlobStore::map(const Caller& caller, const std::string& digest) {
  if (!has(caller, digest))
    refuse(Code::kNotFound, "there is no blob ", digest, ", or it has left the store");
  return map_file(blobs_ / digest);
}

void BlobStore::keep(const Caller& caller, const std::string& digest) {
  if (!has(caller, digest))
    refuse(Code::kUnavailable, "the daemon does not have the blob ", digest);
  ledger_->keep_blob(caller.user, digest, blobs_ / digest);
  if (!ledger_->is_shared()) sync_to_disk(claim_path(caller, digest));
}

bool BlobStore::link(const Caller& caller, const std::string& digest, const fs::path& target) {
  if (!has(caller, digest)) return false;
  create_hard_link(blobs_ / digest, target);
  return true;
}

void BlobStore::spare(std::function<Digests()> needed) {
  const std::lock_guard lock(mutex_);
  needed_ = std::move(needed);
}

BlobStore::Digests BlobStore::spared() const {
  std::unique_lock lock(mutex_);
  const std::function needed = needed_;
  lock.unlock();
  return needed ? needed() : Digests();
}

uint64_t BlobStore::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

void BlobStore::trim() {
  if (bytes() <= limits_.bytes) return;
  const Digests needed = spared();
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<fs::file_time_type, std::string>> by_age;
  for (const fs::path& blob : fs::directory_iterator(blobs_)) {
    if (!needed.contains(blob.filename()))
      by_age.emplace_back(last_write_time(blob), blob.filename());
  }
  std::ranges::sort(by_age);
  const auto sheltered_since = fs::file_time_type::clock::now() - limits_.shelter;
  for (const auto& [last_use, digest] : by_age) {
    if (bytes_ <= limits_.bytes || last_use > sheltered_since) break;
    drop(digest);
  }
}

uint64_t BlobStore::drop_unused(const std::optional<std::string>& user,
                                std::chrono::duration<double> age) {
  const auto now = fs::file_time_type::clock::now();
  const Digests needed = spared();
  const std::lock_guard lock(mutex_);
  const auto counted = [&] { return user ? bytes_by_user_[*user] : bytes_; };
  const uint64_t before = counted();
  std::error_code has_none;
  for (const fs::path& entry : fs::directory_iterator(user ? claims_ / *user : blobs_, has_none)) {
    const std::string digest = entry.filename();
    if (needed.contains(digest) || now - last_write_time(blobs_ / digest, has_none) < age) continue;
    if (user) drop_claim(*user, digest);
    const auto has_claim = [&](const auto& it) { return exists(claims_ / it.first / digest); };
    if (!user || std::ranges::none_of(bytes_by_user_, has_claim)) drop(digest);
  }
  return before - counted();
}

fs::path BlobStore::claim_path(const Caller& caller, const std::string& digest) const {
  if (!v1::is_digest(digest)) {
    fail_as(ErrorKind::kUsage, "a digest must be 64 lower-case hexadecimal digits");
  }
  return claims_ / caller.user / digest;
}

bool BlobStore::is_intact(const std::string& digest) {
  const bool matches = digest_of_file(blobs_ / digest) == digest;
  const std::lock_guard lock(mutex_);
  if (matches) verified_.insert(digest);
  if (verified_.contains(digest)) return true;  // It may have been added again meanwhile.
  drop(digest);
  return false;
}

void BlobStore::drop_claim(const std::string& user, const std::string& digest) {
  if (!remove(claims_ / user / digest) || !exists(blobs_ / digest)) return;
  bytes_by_user_[user] -= std::min(bytes_by_user_[user], footprint(blobs_ / digest));
}

void BlobStore::drop(const std::string& digest) {
  for (const fs::path& owner : fs::directory_iterator(claims_))
    drop_claim(owner.filename(), digest);
  verified_.erase(digest);
  if (!exists(blobs_ / digest)) return;
  bytes_ -= std::min(bytes_, footprint(blobs_ / digest));
  remove(blobs_ / digest);
}

}  // namespace oned
