#pragma once

#include <list>

#include "server/activity.h"
#include "server/jobs/attempt.h"
#include "server/task_thread.h"

namespace oned {

/// This daemon as a worker: it takes the queued jobs that it has the labels for. Users take turns,
/// and each user's jobs go by priority and then by age. Thread-safe.
class JobTaker {
 public:
  struct Settings {
    std::string name;
    /// Those that the backends add are asked for when they are first needed.
    std::function<std::vector<std::string>()> labels;
    int max_attempts = 1;
  };

  JobTaker(Ledger& ledger, JobBook& book, BlobStore& store, JobRunner& runner, Activity& activity,
           Settings settings);
  /// Gives back the jobs that still run.
  ~JobTaker();

  bool is_in_farm() const { return ledger_.is_shared(); }
  /// All of the farm's that have been seen lately.
  v1::WorkerList workers();
  /// A single daemon refuses what it could never run.
  void require_able(const v1::JobPlan& plan) const;
  void set_draining(bool is_draining);
  /// Makes the jobs that run here look at their records now.
  void check_jobs();

 private:
  void work();
  bool takes_jobs() const { return !is_draining_ && !activity_.draining_time(); }
  std::vector<std::string> labels() const;
  /// False if there was none.
  bool run_one();
  std::unique_ptr<Ledger::Delivery> take();
  bool can_run(const std::vector<std::string>& needs) const;
  bool check_in();
  v1::WorkerList::Worker describe();

  Ledger& ledger_;
  Activity& activity_;
  const Settings settings_;
  const Attempt::Parts parts_;
  std::atomic<bool> is_draining_ = false;
  std::atomic<bool> is_stopping_ = false;
  std::mutex taking_;
  /// By user: when they last had a turn.
  std::map<std::string, uint64_t> turns_;
  uint64_t turn_ = 0;
  std::mutex mutex_;
  std::list<Attempt*> attempts_;
  TaskThread watch_{"job watch"};
  Sweeper heartbeat_{watch_, [this] { return check_in(); }};
  std::vector<std::jthread> threads_;
};

}  // namespace oned
