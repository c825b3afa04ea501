#include "server/job_runner.h"

#include "core/base/digest_of.h"
#include "core/base/random_name.h"
#include "proto/oned/v1/protocol.h"
#include "server/job_inputs.h"
#include "server/jobs/step_cache.h"
#include "server/log.h"
#include "server/refusal.h"
#include "server/step_run.h"
#include "server/worker_main.h"

namespace oned {
namespace {

/// Numbers a job's events.
class Numbering : public JobListener {
 public:
  explicit Numbering(JobListener& listener) : listener_(listener) {}

  bool send(const v1::JobEvent& event) override {
    v1::JobEvent numbered = event;
    return pass(numbered);
  }
  bool has_gone() override { return listener_.has_gone(); }

  void deliver(v1::JobEvent& event) {
    if (!pass(event)) throw Cancelled();
  }

 private:
  bool pass(v1::JobEvent& event) {
    event.set_sequence(++sequence_);
    return listener_.send(event);
  }

  JobListener& listener_;
  uint64_t sequence_ = 0;
};

void send_artifact(const v1::Artifact& artifact, const Bytes& content, Numbering& listener) {
  v1::JobEvent event;
  *event.mutable_artifact() = artifact;
  listener.deliver(event);
  for (size_t at = 0; at < content.size(); at += v1::kChunkBytes) {
    event.mutable_artifact_data()->assign(content.text().substr(at, v1::kChunkBytes));
    listener.deliver(event);
  }
}

void replay(const v1::StepResult& result, JobListener& listener) {
  v1::JobEvent event;
  for (const v1::LogLine& line : result.log()) {
    *event.mutable_log() = line;
    listener.send(event);
  }
  event.set_printed(result.printed());
  if (!result.printed().empty()) listener.send(event);
}

void require_may_run(const Caller& caller, const v1::Step& step) {
  // All users' plans follow from these times.
  if (step.command() == "exec_time-import" || step.command() == "exec_time-reset")
    require_role(caller, Role::kAdmin);
}

/// For the cache's key. The program is read anew, since an upgrade may not touch its manifest.
void add_identity(const v1::InstalledDriver& driver, v1::Step& step) {
  auto& options = *step.mutable_options();
  if (!driver.description().is_cached()) return void(options.erase("is_cached"));
  options["driver"] = digest_of(driver.identity() + digest_of(map_file(driver.program()).text()));
}

}  // namespace

const v1::InstalledDriver* JobRunner::driver_of(const v1::Step& step) const {
  if (step.command() != "driver") return nullptr;
  const std::string& name = step.options().at("name");
  for (const v1::InstalledDriver& driver : drivers()) {
    if (driver.description().name() == name) return &driver;
  }
  fail_as(ErrorKind::kUsage, "the daemon has no driver '", name, "'");
}

v1::StepResult failed_step(ErrorKind kind, const std::string& message) {
  v1::StepResult result;
  result.mutable_outcome()->set_exit_status(static_cast<int>(kind));
  result.mutable_outcome()->set_message(message);
  return result;
}

v1::StepResult JobRunner::execute(const Caller& caller, const v1::Step& given, const Terms& terms,
                                  JobListener& listener) {
  v1::Step step = checked_step(given);
  require_may_run(caller, step);
  if (const v1::InstalledDriver* driver = driver_of(step)) add_identity(*driver, step);
  const auto explain = [&](const std::string& text) {
    listener.send(log_event(terms.cache.explains() ? Severity::kInfo : Severity::kDetail,
                            concat("cache: ", step.command(), ' ', text)));
  };
  const std::string_view obstacle =
      cache_ == nullptr || terms.cache.is_off() ? "the cache is off" : StepCache::obstacle(step);
  if (std::optional<v1::StepResult> found =
          obstacle.empty() ? cache_->find(caller, step) : std::nullopt) {
    explain("is a hit");
    replay(*found, listener);
    return std::move(*found);
  }
  if (terms.cache.explains())
    explain(
        concat("runs, since ", obstacle.empty() ? cache_->explain_miss(caller, step) : obstacle));
  v1::StepResult result = StepRun(*this, caller, step, terms, listener).run();
  if (obstacle.empty() && result.outcome().exit_status() == 0) cache_->add(caller, step, result);
  workers_.replenish();
  store_.trim();
  return result;
}

void JobRunner::run(const Caller& caller, const v1::Step& step, JobListener& listener,
                    Terms terms) {
  require_may_run(caller, checked_step(step));
  driver_of(step);
  terms.id = random_name().substr(0, 8);
  Numbering numbering(listener);
  try {
    v1::JobEvent event;
    event.mutable_accepted()->set_job_id(terms.id);
    numbering.deliver(event);
    const v1::StepResult result = execute(caller, step, terms, numbering);
    for (const v1::Artifact& artifact : result.artifacts())
      send_artifact(artifact, store_.map(caller, artifact.digest()), numbering);
    log(Severity::kInfo, "job ", terms.id, " ended with status ", result.outcome().exit_status());
    *event.mutable_outcome() = result.outcome();
    numbering.deliver(event);
  } catch (const Cancelled&) {
    log(Severity::kInfo, "job ", terms.id, " was cancelled");
  }
}

}  // namespace oned
