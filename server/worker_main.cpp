#include "server/worker_main.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "core/base/errno_kind.h"
#include "core/base/error.h"
#include "core/base/replace_all.h"
#include "proto/oned/v1/daemon.pb.h"
#include "proto/oned/v1/protocol.h"
#include "proto/oned/v1/worker.pb.h"
#include "server/backend_survey.h"
#include "server/drivers/driver_run.h"
#include "server/message_socket.h"
#include "server/sandbox.h"
#include "server/serving/runner_main.h"
#include "server/time_messages.h"

namespace oned {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{50};

/// The step knows its inputs by where they lie here, but the user by where they came from.
std::string with_user_names(std::string text, const Step& step) {
  for (const auto& [option, files] : step.inputs) {
    for (const InputFile& file : files) replace_all(text, file.path.native(), file.name);
  }
  return text;
}

class SocketReporter : public Reporter {
 public:
  explicit SocketReporter(MessageSocket& daemon) : daemon_(daemon) {}

  void log(Severity severity, std::string_view line) override {
    v1::WorkerMessage message;
    *message.mutable_event() = log_event(severity, line);
    daemon_.send(message);
  }

  void progress(std::string_view activity, int64_t done, int64_t total) override {
    const auto now = std::chrono::steady_clock::now();
    if (done < total && now < last_progress_ + kProgressInterval) return;
    last_progress_ = now;
    v1::WorkerMessage message;
    v1::JobEvent& event = *message.mutable_event();
    event.mutable_progress()->set_activity(std::string(activity));
    event.mutable_progress()->set_done(done);
    event.mutable_progress()->set_total(total);
    daemon_.send(message);
  }

  void print(std::string_view text) override {
    for (size_t at = 0; at < text.size(); at += v1::kChunkBytes) {
      v1::WorkerMessage message;
      v1::JobEvent& event = *message.mutable_event();
      event.set_printed(std::string(text.substr(at, v1::kChunkBytes)));
      daemon_.send(message);
    }
  }

 private:
  MessageSocket& daemon_;
  std::chrono::steady_clock::time_point last_progress_;
};

class SocketHost : public StepHost {
 public:
  explicit SocketHost(MessageSocket& daemon) : daemon_(daemon) {}

  bool wait_to_run_alone() override {
    v1::WorkerMessage request;
    request.set_run_alone(true);
    return ask(request).granted();
  }

  void note_figures(const std::map<std::string, double>& values,
                    const std::string& device) override {
    v1::WorkerMessage message;
    message.mutable_figures()->mutable_values()->insert(values.begin(), values.end());
    message.mutable_figures()->set_device(device);
    daemon_.send(message);
  }

  TimeFiles read_times() override {
    v1::WorkerMessage request;
    request.set_read_times(true);
    return from_message(ask(request).files());
  }

  std::optional<std::string> replace_times(const TimeFiles& files, OldTimes old) override {
    v1::WorkerMessage request;
    *request.mutable_replace_times()->mutable_files() = to_message(files);
    request.mutable_replace_times()->set_keep_old_aside(old == OldTimes::kKeepAside);
    const v1::Reply reply = ask(request);
    return reply.granted() ? std::optional(reply.aside()) : std::nullopt;
  }

 private:
  v1::Reply ask(const v1::WorkerMessage& request) {
    v1::Reply reply;
    if (!daemon_.send(request) || !daemon_.receive(reply)) reply.set_error("the daemon has gone");
    if (!reply.error().empty()) fail_as(ErrorKind::kUnavailable, reply.error());
    return reply;
  }

  MessageSocket& daemon_;
};

Step to_step(const v1::Assignment& assignment, StepHost& host) {
  Step step = {.command = assignment.command(),
               .outputs = assignment.outputs(),
               .threads = assignment.threads(),
               .environment = {assignment.environment().begin(), assignment.environment().end()},
               .cache_folder = assignment.cache_folder(),
               .host = &host};
  for (const auto& [name, value] : assignment.options()) step.options.set(name, value);
  for (const v1::Assignment::Input& input : assignment.inputs()) {
    step.inputs[input.option()].push_back({input.name(), input.path(), input.label()});
  }
  return step;
}

v1::Outcome run(const StepFunction& work, const Step& step, Reporter& reporter) {
  v1::Outcome outcome;
  const auto set_failure = [&](ErrorKind kind, const std::string& message) {
    outcome.set_exit_status(static_cast<int>(kind));
    outcome.set_message(with_user_names(message, step));
  };
  try {
    work(step, reporter);
  } catch (const Error& error) {
    set_failure(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    set_failure(ErrorKind::kBadInput, "the daemon's machine has too little memory for it");
  } catch (const std::system_error& error) {
    set_failure(kind_of_errno(error.code().value()), error.what());
  } catch (const std::exception& error) {
    set_failure(ErrorKind::kBadInput, error.what());
  }
  return outcome;
}

void try_backends(const Engine& engine, const v1::Assignment& assignment, MessageSocket& daemon) {
  for (const std::string& name : assignment.backends_to_try()) {
    v1::WorkerMessage message;
    message.mutable_backend()->set_name(name);
    try {
      message.mutable_backend()->set_device(as_ascii(engine.device_of(name)));
    } catch (const std::exception& error) {
      message.mutable_backend()->set_problem(as_ascii(error.what()));
    }
    daemon.send(message);
  }
}

}  // namespace

v1::JobEvent log_event(Severity severity, std::string_view line) {
  v1::JobEvent event;
  event.mutable_log()->set_severity(severity == Severity::kWarning ? v1::LogLine::SEVERITY_WARNING
                                    : severity == Severity::kInfo  ? v1::LogLine::SEVERITY_INFO
                                                                   : v1::LogLine::SEVERITY_DETAIL);
  event.mutable_log()->set_text(std::string(line));
  return event;
}

void run_worker(const Engine& engine) {
  prctl(PR_SET_NAME, "oned-worker");
  MessageSocket daemon{Descriptor(kWorkerSocket)};
  v1::Assignment assignment;
  if (!daemon.receive(assignment)) _exit(EXIT_FAILURE);
  // Before there is a second thread, which it would not hold for.
  if (assignment.has_confinement())
    confine_this_process(assignment.confinement(), assignment.cache_folder());

  std::thread watchdog([&] {
    daemon.wait_for_hangup();
    kill(getpgrp() == getpid() ? 0 : getpid(), SIGKILL);
  });
  if (!assignment.backends_to_try().empty()) {
    try_backends(engine, assignment, daemon);
    _exit(EXIT_SUCCESS);
  }
  if (!assignment.served_folder().empty()) {
    if (engine.runtime != nullptr) run_runner(assignment, *engine.runtime, daemon);
    _exit(EXIT_SUCCESS);
  }
  SocketReporter reporter(daemon);
  SocketHost host(daemon);
  v1::WorkerMessage message;
  const StepFunction call_driver = [&](const Step& step, Reporter& its_reporter) {
    fcntl(kWorkerSocket, F_SETFD, FD_CLOEXEC);
    run_driver(assignment.driver(), step, its_reporter);
  };
  *message.mutable_event()->mutable_outcome() = run(
      assignment.has_driver() ? call_driver : engine.run_step, to_step(assignment, host), reporter);
  daemon.send(message);
  _exit(EXIT_SUCCESS);
}

}  // namespace oned
