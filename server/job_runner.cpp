#include "server/job_runner.h"

#include <algorithm>
#include <iomanip>
#include <optional>
#include <random>

#include "core/base/cores.h"
#include "core/base/digest.h"
#include "core/base/file_chunks.h"
#include "core/options/commands.h"
#include "proto/oned/v1/protocol.h"
#include "proto/oned/v1/worker.pb.h"
#include "server/job_inputs.h"
#include "server/log.h"
#include "server/refusal.h"
#include "server/time_messages.h"
#include "server/worker_main.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

/// How often a waiting job looks whether it has been cancelled.
constexpr std::chrono::milliseconds kCancelCheckInterval{25};

/// Unwinds a job whose listener has gone, which ends its worker and frees its slot.
struct Cancelled {};

std::string new_job_id() {
  return concat(std::hex, std::setfill('0'), std::setw(8), std::random_device()());
}

v1::Outcome failure(ErrorKind kind, const std::string& message) {
  v1::Outcome outcome;
  outcome.set_exit_status(static_cast<int>(kind));
  outcome.set_message(message);
  return outcome;
}

}  // namespace

class JobRunner::Job : private Reporter {
 public:
  Job(JobRunner& runner, const Caller& caller, v1::Step step, JobListener& listener,
      const Harvest& harvest)
      : runner_(runner),
        caller_(caller),
        step_(std::move(step)),
        listener_(listener),
        harvest_(harvest) {}

  void run() {
    try {
      v1::JobEvent event;
      event.mutable_accepted()->set_job_id(id_);
      send(event);
      *event.mutable_outcome() = execute();
      oned::log(Severity::kInfo, "job ", id_, " ended with status ", event.outcome().exit_status());
      send(event);
    } catch (const Cancelled&) {
      oned::log(Severity::kInfo, "job ", id_, " was cancelled");
    }
  }

 private:
  v1::Outcome execute() {
    try {
      std::optional<JobQueue::Ticket> ticket(std::in_place, runner_.queue_);
      wait_for_turn(*ticket);
      const std::unique_ptr<Worker> worker = runner_.workers_.take();
      const v1::Assignment assignment = prepare(worker->folder());
      oned::log(Severity::kInfo, "job ", id_, " of user ", caller_.user, " runs ", step_.command(),
                " in worker ", worker->pid());
      v1::Outcome outcome = supervise(*worker, assignment, *ticket);
      worker->end();
      ticket.reset();  // A slow download must not hold up other jobs.
      if (harvest_ && outcome.exit_status() == 0) return harvest(assignment.outputs());
      send_outputs(assignment.outputs(), outcome.exit_status());
      return outcome;
    } catch (const std::exception& error) {
      oned::log(Severity::kWarning, "job ", id_, ": ", error.what());
      return failure(ErrorKind::kUnavailable, error.what());
    }
  }

  v1::Outcome harvest(const fs::path& outputs) {
    try {
      harvest_(outputs, *this);
      return {};
    } catch (const std::exception&) {
      const Refusal refusal = Refusal::current();
      const bool may_pass =
          refusal.code() == Code::kUnavailable || refusal.code() == Code::kInternal;
      return failure(may_pass ? ErrorKind::kUnavailable : ErrorKind::kBadInput, refusal.what());
    }
  }

  void wait_for_turn(JobQueue::Ticket& ticket) {
    if (ticket.wait({})) return;
    info("waiting for the daemon's other jobs");
    for (bool has_slot = false; !has_slot;) {
      has_slot = ticket.wait(kCancelCheckInterval);
      if (listener_.has_gone()) throw Cancelled();
    }
  }

  bool wait_to_run_alone(JobQueue::Ticket& ticket) {
    if (ticket.wait_to_be_alone({})) return true;
    info("waiting to measure until the daemon's other jobs have ended");
    const auto deadline = std::chrono::steady_clock::now() + runner_.settings_.measure_wait;
    while (!ticket.wait_to_be_alone(kCancelCheckInterval)) {
      if (listener_.has_gone()) throw Cancelled();
      if (std::chrono::steady_clock::now() >= deadline && ticket.give_up_being_alone())
        return false;
    }
    return true;
  }

  v1::Reply answer(const v1::WorkerMessage& request, JobQueue::Ticket& ticket) {
    v1::Reply reply;
    try {
      if (request.run_alone()) {
        reply.set_granted(wait_to_run_alone(ticket));
        measuring_since_ = runner_.inferences_;
      } else if (request.read_times()) {
        times_seen_ = runner_.times_.read();
        *reply.mutable_files() = to_message(times_seen_);
      } else if (is_measurement_disturbed()) {
        reply.set_granted(false);
      } else {
        TimeFiles files = from_message(request.replace_times().files());
        const OldTimes old =
            request.replace_times().keep_old_aside() ? OldTimes::kKeepAside : OldTimes::kDrop;
        const std::optional<std::string> aside = runner_.times_.replace(times_seen_, files, old);
        reply.set_granted(aside.has_value());
        reply.set_aside(aside.value_or(""));
        if (aside) times_seen_ = std::move(files);
        if (aside && !aside->empty())
          oned::log(Severity::kWarning, kTimesFile, " is kept aside as ", *aside);
      }
    } catch (const std::exception& error) {
      reply.set_error(error.what());
    }
    return reply;
  }

  /// Says so once.
  bool is_measurement_disturbed() {
    if (!measuring_since_ || *measuring_since_ == runner_.inferences_) return false;
    if (!std::exchange(has_warned_, true)) {
      warn("served models ran during the measurement, so its times are disturbed and not recorded");
    }
    return true;
  }

  void log(Severity severity, std::string_view line) override {
    v1::JobEvent event = log_event(severity, line);
    send(event);
  }

  void print(std::string_view text) override {
    v1::JobEvent event;
    event.set_printed(std::string(text));
    send(event);
  }

  v1::Assignment prepare(const fs::path& folder) {
    v1::Assignment assignment = stage_inputs(step_, caller_, runner_.store_, folder / "inputs");
    create_directory(folder / "outputs");
    assignment.set_outputs(folder / "outputs");
    assignment.set_cache_folder(runner_.settings_.cache_folder);
    assignment.set_threads(std::max(1, available_cores() / runner_.queue_.load().running));
    return assignment;
  }

  /// Hands on the worker's events, and answers its requests, up to its outcome.
  v1::Outcome supervise(Worker& worker, const v1::Assignment& assignment,
                        JobQueue::Ticket& ticket) {
    MessageSocket& socket = worker.socket();
    socket.send(assignment);  // If it has died, receiving fails too.
    // Inference must not starve the loading of its own next version.
    const bool may_yield = !harvest_;
    uint64_t inferences = runner_.inferences_;
    for (v1::WorkerMessage message;;) {
      if (listener_.has_gone()) throw Cancelled();
      if (may_yield && std::exchange(inferences, runner_.inferences_) != runner_.inferences_) {
        worker.yield_to_others();
        is_measurement_disturbed();
      }
      if (!socket.is_readable(kCancelCheckInterval)) continue;
      if (!socket.receive(message)) break;
      if (message.event().has_outcome()) return message.event().outcome();
      if (message.has_event()) {
        send(*message.mutable_event());
      } else {
        socket.send(answer(message, ticket));
      }
    }
    const Error obituary = worker.obituary();
    oned::log(Severity::kWarning, "job ", id_, ": ", obituary.what());
    return failure(obituary.kind(), obituary.what());
  }

  void send_outputs(const fs::path& outputs, int exit_status) {
    const bool failed_a_check = exit_status == static_cast<int>(ErrorKind::kCheckFailed);
    for (const Option& option : find_command(step_.command())->options) {
      if (exit_status != 0 && !(failed_a_check && option.is_for_debugging)) continue;
      const fs::path output = outputs / option.name;
      if (!option.required && !exists(symlink_status(output))) continue;
      if (option.kind == OptionKind::kOutputFile) send_artifact(option, output, "");
      if (option.kind != OptionKind::kOutputFolder) continue;
      // Listed first, because sending a file moves it.
      const std::vector<fs::path> entries(fs::recursive_directory_iterator(output), {});
      for (const fs::path& entry : entries) {
        if (!is_directory(entry)) send_artifact(option, entry, entry.lexically_relative(output));
      }
    }
  }

  /// Also stores the file, so that the caller's next step need not upload it.
  void send_artifact(const Option& option, const fs::path& file, const std::string& path) {
    require(is_regular_file(symlink_status(file)), "the step left no file for ", option.spelling());
    v1::JobEvent event;
    event.mutable_artifact()->set_option(std::string(option.name));
    event.mutable_artifact()->set_path(path);
    event.mutable_artifact()->set_size(file_size(file));
    send(event);
    Sha256 hash;
    read_in_chunks(file, v1::kChunkBytes, [&](std::string& chunk) {
      hash.update(chunk);
      event.mutable_artifact_data()->swap(chunk);
      send(event);
    });
    runner_.store_.add(caller_, file, hash.finish());
  }

  void send(v1::JobEvent& event) {
    event.set_sequence(++sequence_);
    if (!listener_.send(event)) throw Cancelled();
  }

  JobRunner& runner_;
  const Caller& caller_;
  const v1::Step step_;
  JobListener& listener_;
  const Harvest& harvest_;
  const std::string id_ = new_job_id();
  uint64_t sequence_ = 0;
  /// What the worker takes the daemon's times to be.
  TimeFiles times_seen_;
  /// The daemon's count of inferences when the job began to measure.
  std::optional<uint64_t> measuring_since_;
  bool has_warned_ = false;
};

void JobRunner::run(const Caller& caller, const v1::Step& step, JobListener& listener,
                    const Harvest& harvest) {
  Job(*this, caller, checked_step(step), listener, harvest).run();
  workers_.replenish();
  store_.trim();
}

}  // namespace oned
