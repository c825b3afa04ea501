#pragma once

#include <atomic>
#include <functional>

#include "core/base/reporter.h"
#include "core/pipeline/time_store.h"
#include "server/blob_store.h"
#include "server/job_queue.h"
#include "server/workers.h"

namespace oned {
namespace v1 {
class JobEvent;
class Step;
}  // namespace v1

/// Whoever follows a job.
class JobListener {
 public:
  virtual ~JobListener() = default;
  /// May block until the listener has caught up. False if it has gone.
  virtual bool send(const v1::JobEvent& event) = 0;
  virtual bool has_gone() = 0;
};

/// Runs jobs, each in a worker of its own. Thread-safe.
class JobRunner {
 public:
  struct Settings {
    int max_jobs = 1;
    /// Where exec_time.json lies.
    std::filesystem::path times_folder;
    /// For the backends, or empty.
    std::filesystem::path cache_folder;
    /// How long a measurement waits for the other jobs to end.
    std::chrono::duration<double> measure_wait{};
  };

  /// Takes the outputs of a step that has succeeded, in place of the listener. If it throws, the
  /// job fails.
  using Harvest = std::function<void(const std::filesystem::path& outputs, Reporter& listener)>;

  JobRunner(BlobStore& store, WorkerPool& workers, const Settings& settings)
      : store_(store),
        workers_(workers),
        settings_(settings),
        queue_(settings.max_jobs),
        times_(settings.times_folder) {}

  /// Returns when the job has ended, or was cancelled because `listener` has gone. Throws Error
  /// if it refuses the job; once it is accepted, failures go to the listener.
  void run(const Caller& caller, const v1::Step& step, JobListener& listener,
           const Harvest& harvest = {});

  /// Makes the jobs that run yield their cores, and spoils their measurements.
  void note_inference() { inferences_.fetch_add(1, std::memory_order_relaxed); }

  const JobQueue& queue() const { return queue_; }

 private:
  class Job;

  BlobStore& store_;
  WorkerPool& workers_;
  const Settings settings_;
  JobQueue queue_;
  TimeStore times_;
  std::atomic<uint64_t> inferences_ = 0;
};

}  // namespace oned
