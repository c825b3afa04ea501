#include "client/steps.h"

#include "client/console.h"
#include "client/outputs.h"
#include "core/base/error.h"
#include "core/options/shell_quoting.h"
#include "proto/oned/v1/driver_words.h"

namespace oned {
namespace {

/// The command that would repeat the step, also if it came from a cfg file.
std::string command_line(const Invocation& invocation) {
  std::string line;
  for (const auto& [key, value] : invocation.environment)
    line += concat(key, '=', shell_quoted(value), ' ');
  if (invocation.command->name == "driver") {
    line += invocation.arguments.one("name");
    for (const std::string& word : v1::unpacked_words(invocation.arguments.one("words")))
      line += " " + shell_quoted(word);
    return line;
  }
  line += invocation.command->typed;
  for (const Option& option : invocation.command->options) {
    for (const std::string& value : invocation.arguments.all(option.name)) {
      if (!option.positional) line += " " + option.spelling();
      if (option.kind != OptionKind::kSwitch) line += " " + shell_quoted(value);
    }
  }
  return line;
}

class StepRun {
 public:
  StepRun(const Invocation& invocation, bool verbose)
      : invocation_(invocation), console_(verbose), outputs_(invocation) {
    if (!invocation.command->log_beside.empty()) console_.keep_log(outputs_.prepare_log_path());
  }

  void run(const DaemonLocator& locator) {
    console_.detail(command_line(invocation_));
    try {
      submit(locator);
    } catch (const Error& error) {
      const std::string message =
          concat(invocation_.command->name, " failed",
                 job_id_.empty() ? "" : concat(" (job ", job_id_, ")"), ": ", error.what());
      console_.record("error: " + message);
      throw Error(error.kind(), message);
    }
  }

 private:
  void submit(const DaemonLocator& locator) {
    const Submission submission =
        make_submission(invocation_, [&] { return locator.find_for_work().status; });
    // Found anew: it may have ended while large inputs were hashed.
    Connection daemon = locator.find_for_work().connection;
    daemon.upload(submission.blobs, console_);
    const v1::Outcome outcome =
        daemon.run(submission.request, [this](const v1::JobEvent& event) { handle(event); });
    const ErrorKind status = to_error_kind(outcome.exit_status());
    const bool failed = outcome.exit_status() != 0;
    if (failed && status != ErrorKind::kCheckFailed) fail_as(status, outcome.message());
    using enum Outputs::Which;
    for (const std::filesystem::path& folder : outputs_.commit(failed ? kOnlyForDebugging : kAll)) {
      console_.log(Severity::kInfo, "the debug folder is " + folder.string());
    }
    if (failed) fail_as(status, outcome.message());
  }

  void handle(const v1::JobEvent& event) {
    switch (event.event_case()) {
      case v1::JobEvent::kAccepted:
        job_id_ = event.accepted().job_id();
        return console_.detail("accepted as job " + job_id_);
      case v1::JobEvent::kLog:
        return console_.log(to_severity(event.log().severity()), event.log().text());
      case v1::JobEvent::kProgress:
        return console_.progress(event.progress().activity(), event.progress().done(),
                                 event.progress().total());
      case v1::JobEvent::kPrinted:
        return console_.print(event.printed());
      case v1::JobEvent::kArtifact:
        return outputs_.begin_artifact(event.artifact().option(), event.artifact().path(),
                                       event.artifact().size());
      case v1::JobEvent::kArtifactData:
        return outputs_.append(event.artifact_data());
      default:  // A newer daemon may send more.
        return;
    }
  }

  const Invocation& invocation_;
  Console console_;
  Outputs outputs_;
  std::string job_id_;
};

}  // namespace

Severity to_severity(v1::LogLine::Severity severity) {
  if (severity == v1::LogLine::SEVERITY_DETAIL) return Severity::kDetail;
  return severity == v1::LogLine::SEVERITY_INFO ? Severity::kInfo : Severity::kWarning;
}

ErrorKind to_error_kind(int exit_status) {
  return 0 < exit_status && exit_status <= 255 ? static_cast<ErrorKind>(exit_status)
                                               : ErrorKind::kBadInput;
}

void run_on_daemon(const Invocation& invocation, const DaemonLocator& locator, bool verbose) {
  StepRun(invocation, verbose).run(locator);
}

}  // namespace oned
