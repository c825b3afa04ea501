#include "server/worker_main.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "core/base/error.h"
#include "proto/oned/v1/daemon.pb.h"
#include "proto/oned/v1/protocol.h"
#include "proto/oned/v1/worker.pb.h"
#include "server/message_socket.h"

namespace oned {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{50};

/// The step knows its inputs by where they lie here, but the user by where they came from.
std::string with_user_names(std::string text, const Step& step) {
  for (const auto& [option, files] : step.inputs) {
    for (const InputFile& file : files) {
      const std::string& path = file.path.native();
      for (size_t at = text.find(path); at != std::string::npos;
           at = text.find(path, at + file.name.size())) {
        text.replace(at, path.size(), file.name);
      }
    }
  }
  return text;
}

class SocketReporter : public Reporter {
 public:
  explicit SocketReporter(MessageSocket& daemon) : daemon_(daemon) {}

  void log(Severity severity, std::string_view line) override {
    v1::JobEvent event;
    event.mutable_log()->set_severity(severity == Severity::kWarning ? v1::LogLine::SEVERITY_WARNING
                                      : severity == Severity::kInfo  ? v1::LogLine::SEVERITY_INFO
                                                                    : v1::LogLine::SEVERITY_DETAIL);
    event.mutable_log()->set_text(std::string(line));
    daemon_.send(event);
  }

  void progress(std::string_view activity, int64_t done, int64_t total) override {
    const auto now = std::chrono::steady_clock::now();
    if (done < total && now < last_progress_ + kProgressInterval) return;
    last_progress_ = now;
    v1::JobEvent event;
    event.mutable_progress()->set_activity(std::string(activity));
    event.mutable_progress()->set_done(done);
    event.mutable_progress()->set_total(total);
    daemon_.send(event);
  }

  void print(std::string_view text) override {
    for (size_t at = 0; at < text.size(); at += v1::kChunkBytes) {
      v1::JobEvent event;
      event.set_printed(std::string(text.substr(at, v1::kChunkBytes)));
      daemon_.send(event);
    }
  }

 private:
  MessageSocket& daemon_;
  std::chrono::steady_clock::time_point last_progress_;
};

Step to_step(const v1::Assignment& assignment) {
  Step step = {.command = assignment.command(),
               .outputs = assignment.outputs(),
               .threads = assignment.threads()};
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
  } catch (const std::exception& error) {
    set_failure(ErrorKind::kBadInput, error.what());
  }
  return outcome;
}

/// The daemon sends nothing after the assignment, so this returns only when its end closes.
void wait_for_hangup(const MessageSocket& daemon) {
  while (!daemon.is_readable(std::chrono::hours(1))) {
  }
}

}  // namespace

void run_worker(const StepFunction& work) {
  prctl(PR_SET_NAME, "oned-worker");
  MessageSocket daemon{Descriptor(kWorkerSocket)};
  v1::Assignment assignment;
  if (!daemon.receive(assignment)) _exit(EXIT_FAILURE);

  std::thread watchdog([&] {
    wait_for_hangup(daemon);
    kill(-getpid(), SIGKILL);
  });
  SocketReporter reporter(daemon);
  v1::JobEvent event;
  *event.mutable_outcome() = run(work, to_step(assignment), reporter);
  daemon.send(event);
  _exit(EXIT_SUCCESS);
}

}  // namespace oned
