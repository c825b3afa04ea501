#pragma once

#include <future>

#include "proto/oned/v1/queue.pb.h"
#include "server/blob_store.h"

namespace oned {

/// The results of each user's steps, by all that they depend on. Thread-safe. While the ledger is
/// unavailable, it finds and stores nothing.
class StepCache {
 public:
  /// The contents of `program` stand for the compiler's version.
  StepCache(Ledger& ledger, BlobStore& store, const std::filesystem::path& program);

  /// Why such a step always runs, or nothing if it need not.
  static std::string_view obstacle(const v1::Step& step);

  /// Its log has the names of this step's inputs.
  std::optional<v1::StepResult> find(const Caller& caller, const v1::Step& step);
  /// What has changed since the last run on inputs of the same names.
  std::string explain_miss(const Caller& caller, const v1::Step& step);
  void add(const Caller& caller, const v1::Step& step, v1::StepResult result);

  /// Drops the entries, of one user or of all, whose results have left the store.
  int drop_stale(const std::optional<std::string>& user);

  uint64_t hits() const { return hits_; }
  uint64_t misses() const { return misses_; }

 private:
  v1::CacheKey key_of(const v1::Step& step) const;

  Ledger& ledger_;
  BlobStore& store_;
  const std::shared_future<std::string> compiler_;
  std::atomic<uint64_t> hits_ = 0;
  std::atomic<uint64_t> misses_ = 0;
};

/// Of all the files that it reads.
std::vector<std::string> input_digests(const v1::Step& step);

/// What tells the step from others: not where its inputs lie, nor when they were written.
std::map<std::string, std::string> identity_of(const v1::Step& step);

}  // namespace oned
