#pragma once

#include "server/jobs/job_taker.h"
#include "server/jobs/step_cache.h"

namespace oned {

/// All that the daemon has for jobs that outlast their clients.
class QueuedJobs {
 public:
  struct Settings {
    JobTaker::Settings taker;
    size_t max_unfinished = 0;
    std::chrono::duration<double> retention{};
  };

  QueuedJobs(Ledger& ledger, BlobStore& its_store, StepCache& its_cache, JobRunner& runner,
             Activity& activity, const Settings& settings);
  ~QueuedJobs();

  /// Drops what is older, of one user or of all. Without an age it is the retention.
  v1::Collection collect(const std::optional<std::string>& user, std::optional<double> seconds);

  BlobStore& store;
  StepCache& cache;
  JobBook book;

 private:
  void collect_regularly(TaskThread::Clock::duration pause);

  const std::chrono::duration<double> retention_;
  const bool is_shared_;

 public:
  JobTaker taker;
  /// For work that may wait for the ledger.
  TaskThread chores{"job chores"};
};

}  // namespace oned
