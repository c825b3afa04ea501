#pragma once

#include "proto/oned/v1/worker.pb.h"
#include "server/job_runner.h"

namespace oned {

class LicenceSeat;

/// One step on its way through a worker.
class StepRun : private Reporter {
 public:
  StepRun(JobRunner& runner, const Caller& caller, const v1::Step& step,
          const JobRunner::Terms& terms, JobListener& listener)
      : runner_(runner), caller_(caller), step_(step), terms_(terms), listener_(listener) {}

  /// Throws only Cancelled.
  v1::StepResult run() &&;

 private:
  void run_in_worker();
  void harvest(const std::filesystem::path& outputs);
  void wait_for_seat(LicenceSeat& seat);
  void wait_for_turn(JobQueue::Ticket& ticket);
  bool wait_to_run_alone(JobQueue::Ticket& ticket);
  v1::Assignment prepare(const std::filesystem::path& folder);
  /// Hands on the worker's events, and answers its requests, up to its outcome.
  v1::Outcome supervise(Worker& worker, JobQueue::Ticket& ticket);
  /// Fails if the worker is past a limit.
  void check_limits(const Worker& worker, std::chrono::duration<double> elapsed) const;
  void take_event(const v1::JobEvent& event);
  v1::Reply answer(const v1::WorkerMessage& request, JobQueue::Ticket& ticket);
  /// Says so once.
  bool is_measurement_disturbed();
  void store_outputs(const std::filesystem::path& outputs);

  void log(Severity severity, std::string_view line) override;
  void print(std::string_view text) override;
  void send(const v1::JobEvent& event);

  JobRunner& runner_;
  const Caller& caller_;
  const v1::Step& step_;
  const JobRunner::Terms& terms_;
  JobListener& listener_;
  const v1::InstalledDriver* const driver_ = runner_.driver_of(step_);
  v1::StepResult result_;
  size_t log_bytes_ = 0;
  /// What the worker takes the daemon's times to be.
  TimeFiles times_seen_;
  /// The daemon's count of inferences when the step began to measure.
  std::optional<uint64_t> measuring_since_;
  bool has_warned_ = false;
};

}  // namespace oned
