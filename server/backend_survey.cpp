#include "server/backend_survey.h"

#include <algorithm>

#include "proto/oned/v1/worker.pb.h"
#include "server/log.h"

namespace oned {
namespace {

/// Less than a client waits for its status.
constexpr std::chrono::seconds kPatience{6};

}  // namespace

void BackendSurvey::try_backends() {
  const std::lock_guard lock(trying_);
  try {
    while (workers_ != nullptr && findings_.size() < names_.size()) try_in_worker();
  } catch (const Error& error) {
    log(Severity::kWarning, "cannot try the backends: ", error.what());
  }
}

void BackendSurvey::try_in_worker() {
  const std::unique_ptr<Worker> worker = workers_->spawn();
  v1::Assignment assignment;
  assignment.mutable_backends_to_try()->Add(names_.begin() + std::ssize(findings_), names_.end());
  workers_->confine(assignment, /*has_devices=*/true);
  worker->socket().send(assignment);
  for (const std::string& name : assignment.backends_to_try()) {
    v1::WorkerMessage message;
    const bool has_answered = worker->socket().is_readable(kPatience);
    const bool lives = has_answered && worker->socket().receive(message);
    Finding finding = {message.backend().device(), message.backend().problem()};
    if (!lives)
      finding.problem =
          has_answered ? as_ascii(worker->obituary().what()) : "its driver does not answer";
    if (!finding.problem.empty())
      log(Severity::kInfo, "backend ", name, " cannot run: ", finding.problem);
    if (!finding.device.empty())
      log(Severity::kInfo, "backend ", name, " runs on ", finding.device);
    const std::lock_guard lock(mutex_);
    findings_.push_back(std::move(finding));
    if (!lives) return;
  }
}

std::vector<std::string> BackendSurvey::working() {
  try_backends();
  v1::DaemonStatus status;
  describe(status);
  return {status.backends().begin(), status.backends().end()};
}

void BackendSurvey::describe(v1::DaemonStatus& status) const {
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < names_.size(); ++i) {
    const Finding finding = i < findings_.size() ? findings_[i] : Finding();
    if (finding.problem.empty()) status.add_backends(as_ascii(names_[i]));
    if (finding.problem.empty() && finding.device.empty()) continue;
    v1::BackendStatus& backend = *status.add_devices();
    backend.set_name(as_ascii(names_[i]));
    backend.set_device(finding.device);
    backend.set_problem(finding.problem);
  }
}

std::string as_ascii(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return byte > 0x7e; }, '?');
  return text;
}

}  // namespace oned
