#pragma once

#include "server/job_runner.h"
#include "server/jobs/job_book.h"

namespace oned {

/// One daemon's try at a queued job. It goes on from the last step that has ended, and commits each
/// result only while the job's record has its lease.
class Attempt : private JobListener {
 public:
  struct Parts {
    JobBook& book;
    BlobStore& store;
    JobRunner& runner;
    std::string worker;
    /// After this many in a row whose daemon vanished, the job fails.
    int max_attempts;
  };

  Attempt(const Parts& parts, Ledger::Delivery& delivery);

  /// Settles the delivery unless the job is to come again.
  void run();
  /// Any thread calls these. The first says that we are alive, and notices a cancellation.
  void check_in();
  void give_back() { must_stop_ = true; }

 private:
  /// Of a running job: whether the entry that its attempt should keep alive has come again.
  bool is_abandoned(const v1::Job& job) const;
  bool claim();
  void run_steps();
  v1::StepResult run_step(const v1::JobPlan& plan, const std::vector<v1::StepResult>& earlier);
  void commit(const v1::StepResult& result, bool can_be_cached, double seconds);
  void note(const std::string& text);
  void flush_log();
  bool is_ours(const v1::Job& job) const {
    return job.state() == "running" && job.internals().lease() == lease_;
  }
  /// Tries again while the ledger is unavailable. Throws Cancelled if it is to stop first.
  void persist(const std::function<void()>& body);

  bool send(const v1::JobEvent& event) override;
  bool has_gone() override;

  const Parts& parts_;
  Ledger::Delivery& delivery_;
  const std::string lease_;
  v1::Job job_;
  std::atomic<bool> is_claimed_ = false;
  std::atomic<bool> must_stop_ = false;
  v1::LogPiece unsent_;
  uint64_t log_place_ = 0;
  size_t log_bytes_ = 0;
  std::chrono::steady_clock::time_point last_flush_ = std::chrono::steady_clock::now();
};

}  // namespace oned
