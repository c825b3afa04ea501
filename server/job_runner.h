#pragma once

#include <atomic>
#include <functional>

#include "core/base/reporter.h"
#include "core/pipeline/time_store.h"
#include "proto/oned/v1/worker.pb.h"
#include "server/blob_store.h"
#include "server/job_queue.h"
#include "server/workers.h"

namespace oned {

class Ledger;
class StepCache;

/// Whoever follows a job.
class JobListener {
 public:
  virtual ~JobListener() = default;
  /// May block until the listener has caught up. False if it has gone.
  virtual bool send(const v1::JobEvent& event) = 0;
  virtual bool has_gone() = 0;
};

/// Unwinds a step whose listener has gone, which ends its worker and frees its slot.
struct Cancelled {};

/// Runs steps, each in a worker of its own, unless the cache has their results. Thread-safe.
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
    /// The most that a job may take. 0 for no limit.
    double seconds = 0;
    uint64_t megabytes = 0;
    std::vector<v1::InstalledDriver> drivers;
    /// How long the licence seat of a daemon that has vanished stays taken.
    std::chrono::duration<double> seat_lease{};
  };

  /// Takes the outputs of a step that has succeeded, in place of the store. If it throws, the step
  /// fails.
  using Harvest = std::function<void(const std::filesystem::path& outputs, Reporter& listener)>;

  struct Terms {
    /// Of the job, for the log.
    std::string id;
    v1::CacheUse cache;
    /// The job's own limits, or 0.
    uint64_t megabytes = 0;
    double seconds = 0;
    /// By its earlier steps.
    double seconds_used = 0;
    Harvest harvest;
  };

  /// `cache` may be null, and so may `ledger` if no driver has seats.
  JobRunner(BlobStore& store, WorkerPool& workers, const Settings& settings,
            StepCache* cache = nullptr, Ledger* ledger = nullptr)
      : store_(store),
        workers_(workers),
        cache_(cache),
        ledger_(ledger),
        settings_(settings),
        queue_(settings.max_jobs),
        times_(settings.times_folder) {}

  /// A job of one step, whose artifacts go to `listener` too. Returns when it has ended, or was
  /// cancelled because `listener` has gone. Throws if it refuses the job; once it is accepted,
  /// failures go to the listener.
  void run(const Caller& caller, const v1::Step& step, JobListener& listener, Terms terms);
  void run(const Caller& caller, const v1::Step& step, JobListener& listener) {
    run(caller, step, listener, Terms());
  }

  /// The listener gets the step's log, progress and output. Throws Cancelled once it has gone.
  v1::StepResult execute(const Caller& caller, const v1::Step& step, const Terms& terms,
                         JobListener& listener);

  /// Makes the jobs that run yield their cores, and spoils their measurements.
  void note_inference() { inferences_.fetch_add(1, std::memory_order_relaxed); }

  const JobQueue& queue() const { return queue_; }
  const std::vector<v1::InstalledDriver>& drivers() const { return settings_.drivers; }

 private:
  friend class StepRun;

  /// Null for another step. Fails if the daemon lacks it.
  const v1::InstalledDriver* driver_of(const v1::Step& step) const;

  BlobStore& store_;
  WorkerPool& workers_;
  StepCache* const cache_;
  Ledger* const ledger_;
  const Settings settings_;
  JobQueue queue_;
  TimeStore times_;
  std::atomic<uint64_t> inferences_ = 0;
};

v1::StepResult failed_step(ErrorKind kind, const std::string& message);

}  // namespace oned
