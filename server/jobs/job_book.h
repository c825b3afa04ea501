#pragma once

#include <set>

#include "proto/oned/v1/queue.pb.h"
#include "server/blob_store.h"
#include "server/jobs/bell.h"

namespace oned {

/// The queued jobs, their batches and their logs, as the ledger has them. Thread-safe.
class JobBook {
 public:
  /// `max_unfinished` is for each user who is no administrator.
  JobBook(Ledger& ledger, BlobStore& store, size_t max_unfinished)
      : ledger_(ledger), store_(store), max_unfinished_(max_unfinished) {}

  // What these return has no internals.
  v1::JobList submit(const Caller& caller, const v1::SubmitRequest& request);
  v1::JobList list(const Caller& caller, const v1::ListJobsRequest& request);
  v1::Job cancel(const Caller& caller, const std::string& id);
  /// The job, and the results of its steps so far.
  v1::JobNews report(const Caller& caller, const std::string& id);

  std::optional<v1::Job> find(const std::string& id);
  /// Refuses as absent one that the caller may not see.
  v1::Job visible(const Caller& caller, const std::string& id);
  /// Returns the job as it is afterwards. `change` returns whether it has changed it.
  std::optional<v1::Job> update(const std::string& id, const std::function<bool(v1::Job&)>& change);

  std::optional<v1::LogPiece> log_piece(const std::string& id, uint64_t place);
  /// At the first free place from `place` on. Returns the next.
  uint64_t append_log(const std::string& id, uint64_t place, const v1::LogPiece& piece);

  /// Forgets the jobs, of one user or of all, that ended before that time. Returns their number.
  int forget(const std::optional<std::string>& user, double before);
  /// Those that unfinished jobs need of the daemon's own store.
  std::set<std::string> needed_blobs();

  /// For changes to jobs and logs, and for new work.
  Bell news, work;

 private:
  v1::Job prepare(const Caller& caller, const v1::SubmitRequest::Entry& entry,
                  const std::string& batch);
  v1::Job add(const v1::Job& job);
  void add_to_index(const std::string& index, const std::string& id);
  void require_room(const Caller& caller, size_t added);

  Ledger& ledger_;
  BlobStore& store_;
  const size_t max_unfinished_;
};

/// The user that a job runs for.
Caller owner_of(const v1::Job& job);
/// Ends a job that has not ended.
void conclude(v1::Job& job, const char* state, int exit_status, const std::string& message);
/// Letters, digits, '_', '-' and '='.
bool is_label(std::string_view text);

}  // namespace oned
