#include "server/step_run.h"

#include <thread>

#include "core/base/cores.h"
#include "core/options/commands.h"
#include "server/drivers/licence_seat.h"
#include "server/job_inputs.h"
#include "server/log.h"
#include "server/refusal.h"
#include "server/time_messages.h"
#include "server/worker_main.h"

namespace oned {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

/// How often a step that waits looks whether it has been cancelled, or is past a limit.
constexpr std::chrono::milliseconds kCheckInterval{25}, kSeatInterval{200};
/// Of what its result keeps. Its listener gets all.
constexpr size_t kKeptLogBytes = 1 << 20, kKeptOutputBytes = 16 << 20;

/// Of two limits, of which 0 is none.
template <class T>
T tighter(T one, T other) {
  return one == 0 || other == 0 ? std::max(one, other) : std::min(one, other);
}

struct PastLimit {
  std::string message;
};

}  // namespace

v1::StepResult StepRun::run() && {
  try {
    run_in_worker();
  } catch (const PastLimit& limit) {
    return failed_step(ErrorKind::kBadInput, limit.message);
  } catch (const std::exception& error) {
    oned::log(Severity::kWarning, "job ", terms_.id, ": ", error.what());
    return failed_step(ErrorKind::kUnavailable, error.what());
  }
  return std::move(result_);
}

void StepRun::run_in_worker() {
  std::optional<LicenceSeat> seat;
  if (driver_ != nullptr && driver_->seats() > 0) {
    wait_for_seat(seat.emplace(*runner_.ledger_, driver_->licence(), driver_->seats(),
                               runner_.settings_.seat_lease));
  }
  std::optional<JobQueue::Ticket> ticket(std::in_place, runner_.queue_, caller_.user);
  wait_for_turn(*ticket);
  const std::unique_ptr<Worker> worker = runner_.workers_.take();
  const v1::Assignment assignment = prepare(worker->folder());
  oned::log(Severity::kInfo, "job ", terms_.id, " of user ", caller_.user, " runs ",
            step_.command(), " in worker ", worker->pid());
  worker->socket().send(assignment);  // If it has died, receiving fails too.
  *result_.mutable_outcome() = supervise(*worker, *ticket);
  worker->end();
  ticket.reset();
  seat.reset();
  terms_.harvest&& result_.outcome().exit_status() == 0 ? harvest(assignment.outputs())
                                                        : store_outputs(assignment.outputs());
}

void StepRun::harvest(const fs::path& outputs) {
  try {
    terms_.harvest(outputs, *this);
  } catch (const std::exception&) {
    const Refusal refusal = Refusal::current();
    const bool may_pass = refusal.code() == Code::kUnavailable || refusal.code() == Code::kInternal;
    result_ =
        failed_step(may_pass ? ErrorKind::kUnavailable : ErrorKind::kBadInput, refusal.what());
  }
}

void StepRun::wait_for_seat(LicenceSeat& seat) {
  if (seat.try_to_take()) return;
  info(concat("waiting for a seat of the licence ", driver_->licence(), ", which has ",
              driver_->seats()));
  do {
    std::this_thread::sleep_for(kSeatInterval);
    if (listener_.has_gone()) throw Cancelled();
  } while (!seat.try_to_take());
}

void StepRun::wait_for_turn(JobQueue::Ticket& ticket) {
  if (ticket.wait({})) return;
  info("waiting for the daemon's other jobs");
  for (bool has_slot = false; !has_slot;) {
    has_slot = ticket.wait(kCheckInterval);
    if (listener_.has_gone()) throw Cancelled();
  }
}

bool StepRun::wait_to_run_alone(JobQueue::Ticket& ticket) {
  if (ticket.wait_to_be_alone({})) return true;
  info("waiting to measure until the daemon's other jobs have ended");
  const auto deadline = Clock::now() + runner_.settings_.measure_wait;
  while (!ticket.wait_to_be_alone(kCheckInterval)) {
    if (listener_.has_gone()) throw Cancelled();
    if (Clock::now() >= deadline && ticket.give_up_being_alone()) return false;
  }
  return true;
}

v1::Assignment StepRun::prepare(const fs::path& folder) {
  v1::Assignment assignment = stage_inputs(step_, caller_, runner_.store_, folder / "inputs");
  create_directory(folder / "outputs");
  assignment.set_outputs(folder / "outputs");
  if (driver_ != nullptr) {
    *assignment.mutable_driver() = *driver_;
  } else {
    assignment.set_cache_folder(cache_folder_of(caller_, runner_.settings_.cache_folder));
  }
  assignment.set_threads(std::max(1, available_cores() / runner_.queue_.load().running));
  const Command& command = *find_command(step_.command());
  // A step that takes a model of any kind may run it.
  runner_.workers_.confine(
      assignment, command.find_option("model") != nullptr || command.name.starts_with("exec_time"));
  return assignment;
}

void StepRun::check_limits(const Worker& worker, std::chrono::duration<double> elapsed) const {
  const double seconds = tighter(terms_.seconds, runner_.settings_.seconds);
  if (seconds > 0 && terms_.seconds_used + elapsed.count() > seconds) {
    throw PastLimit{
        concat("it has taken over ", seconds, " seconds, which is ",
               seconds == terms_.seconds ? "its --seconds" : "the daemon's --job_seconds")};
  }
  const uint64_t megabytes = tighter(terms_.megabytes, runner_.settings_.megabytes);
  if (const uint64_t used = megabytes > 0 ? worker.resident_bytes() >> 20 : 0; used > megabytes) {
    throw PastLimit{
        concat("it has taken ", used, " MiB of memory, and ",
               megabytes == terms_.megabytes ? "its --megabytes" : "the daemon's --job_megabytes",
               " is ", megabytes)};
  }
}

v1::Outcome StepRun::supervise(Worker& worker, JobQueue::Ticket& ticket) {
  MessageSocket& socket = worker.socket();
  // Inference must not starve the loading of its own next version.
  const bool may_yield = !terms_.harvest;
  uint64_t inferences = runner_.inferences_;
  const auto start = Clock::now();
  for (v1::WorkerMessage message;;) {
    if (listener_.has_gone()) throw Cancelled();
    check_limits(worker, Clock::now() - start);
    if (may_yield && std::exchange(inferences, runner_.inferences_) != runner_.inferences_) {
      worker.yield_to_others();
      is_measurement_disturbed();
    }
    if (!socket.is_readable(kCheckInterval)) continue;
    if (!socket.receive(message)) break;
    if (message.event().has_outcome()) return message.event().outcome();
    if (message.has_event()) {
      take_event(message.event());
    } else if (message.has_figures()) {
      if (!is_measurement_disturbed()) *result_.mutable_figures() = message.figures();
    } else {
      socket.send(answer(message, ticket));
    }
  }
  const Error obituary = worker.obituary();
  oned::log(Severity::kWarning, "job ", terms_.id, ": ", obituary.what());
  result_.set_was_killed(obituary.kind() == ErrorKind::kUnavailable);
  return failed_step(obituary.kind(), obituary.what()).outcome();
}

void StepRun::take_event(const v1::JobEvent& event) {
  if (event.has_log()) log_bytes_ += event.ByteSizeLong();
  if (event.has_log() && log_bytes_ <= kKeptLogBytes) *result_.add_log() = event.log();
  if (result_.printed().size() < kKeptOutputBytes)
    result_.mutable_printed()->append(event.printed());
  if (event.has_log() || event.has_progress() || event.has_printed()) send(event);
}

v1::Reply StepRun::answer(const v1::WorkerMessage& request, JobQueue::Ticket& ticket) {
  v1::Reply reply;
  try {
    if (request.run_alone()) {
      reply.set_granted(wait_to_run_alone(ticket));
      measuring_since_ = runner_.inferences_;
    } else if (request.read_times()) {
      times_seen_ = runner_.times_.read();
      *reply.mutable_files() = to_message(times_seen_);
    } else if (!is_measurement_disturbed()) {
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

bool StepRun::is_measurement_disturbed() {
  if (!measuring_since_ || *measuring_since_ == runner_.inferences_) return false;
  if (!std::exchange(has_warned_, true)) {
    warn("served models ran during the measurement, so its times are disturbed and not recorded");
  }
  return true;
}

/// So the caller's next step need not upload them.
void StepRun::store_outputs(const fs::path& outputs) {
  const int status = result_.outcome().exit_status();
  const auto store = [&](const Option& option, const fs::path& file, const std::string& path) {
    require(is_regular_file(symlink_status(file)), "the step left no file for ", option.spelling());
    v1::Artifact& artifact = *result_.add_artifacts();
    artifact.set_option(std::string(option.name));
    artifact.set_path(path);
    artifact.set_size(file_size(file));
    artifact.set_digest(runner_.store_.add(caller_, file));
  };
  for (const Option& option : find_command(step_.command())->options) {
    if (status != 0 &&
        !(status == static_cast<int>(ErrorKind::kCheckFailed) && option.is_for_debugging))
      continue;
    const fs::path output = outputs / option.name;
    if (!option.required && !exists(symlink_status(output))) continue;
    if (option.kind == OptionKind::kOutputFile) store(option, output, "");
    if (option.kind != OptionKind::kOutputFolder) continue;
    require(is_directory(symlink_status(output)), "the step left no folder for ",
            option.spelling());
    // Listed first, because storing a file moves it.
    const std::set<fs::path> entries(fs::recursive_directory_iterator(output), {});
    for (const fs::path& entry : entries) {
      if (!is_directory(entry)) store(option, entry, entry.lexically_relative(output));
    }
  }
}

void StepRun::log(Severity severity, std::string_view line) { send(log_event(severity, line)); }

void StepRun::print(std::string_view text) {
  v1::JobEvent event;
  event.set_printed(std::string(text));
  send(event);
}

void StepRun::send(const v1::JobEvent& event) {
  if (!listener_.send(event)) throw Cancelled();
}

}  // namespace oned
