#include <algorithm>
#include <set>

#include "client/driver_placement.h"
#include "client/environment.h"
#include "client/job_tickets.h"
#include "client/option_matrix.h"
#include "client/patient_link.h"
#include "client/queue_commands.h"
#include "core/base/error.h"
#include "core/base/random_name.h"
#include "core/options/spelling.h"
#include "proto/oned/v1/driver_words.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

class Submitter {
 public:
  explicit Submitter(const Query& query) : query_(query), arguments_(query.arguments) {
    for (const auto& [option, needed] :
         {std::pair("rerun_failed", "batch"), {"matrix_dir", "matrix"}}) {
      if (arguments_.has(option) && !arguments_.has(needed))
        fail_as(ErrorKind::kUsage, "--", option, " needs --", needed);
    }
    request_.set_batch(query.text("batch"));
    request_.set_reruns_failures(arguments_.has("rerun_failed"));
  }

  void add_cfg(const std::string& path) {
    const Command& onecc = commands().front();
    Arguments given;
    given.set(*onecc.find_control(path.ends_with(".json") ? "workflow" : "config"), path);
    for (const std::string& group : arguments_.all("optimization_group"))
      given.set(*onecc.find_control("optimization_group"), group);
    const Agenda agenda = make_agenda(onecc, given);
    if (agenda.steps.empty()) fail_as(ErrorKind::kUsage, path, " switches no step on");
    for (const std::string& warning : agenda.warnings) query_.reporter.warn(warning);
    std::vector<Invocation> steps;
    for (PlacedStep& placed : place_steps(agenda.steps, query_.locator, query_.reporter)) {
      if (!placed.program.empty() || !placed.post_process.empty()) {
        fail_as(ErrorKind::kUsage, path, " cannot be queued: ",
                placed.program.empty() ? "its post_process" : placed.program[0],
                " would run on this machine. Use `onecc -C`",
                placed.program.empty() ? "" : ", or have the driver installed on a daemon");
      }
      steps.push_back(std::move(placed.step));
    }
    for (const Variant& variant : variants_of(arguments_.all("matrix"))) {
      with_context(path, [&] { add_job(fs::path(path).lexically_normal(), steps, variant); });
    }
  }

  v1::JobList send() {
    prepare_tickets();
    v1::JobList accepted;
    link_.run([&](Connection& daemon) {
      daemon.upload(blobs_, query_.reporter);
      accepted = daemon.call<v1::JobList>("Queue/Submit", request_);
    });
    require(accepted.jobs_size() == std::ssize(tickets_), "the daemon has accepted other jobs");
    for (int i = 0; i < accepted.jobs_size(); ++i) store_ticket(accepted.jobs(i).id(), tickets_[i]);
    std::set<std::vector<std::string>> wanted;
    for (const v1::SubmitRequest::Entry& entry : request_.jobs())
      wanted.emplace(entry.plan().needs().begin(), entry.plan().needs().end());
    for (const std::vector<std::string>& needs : wanted) {
      if (!needs.empty()) warn_unless_a_worker_can(needs);
    }
    return accepted;
  }

  void add_job(const std::string& cfg, std::vector<Invocation> steps, const Variant& variant) {
    variant.apply_to(steps);
    v1::SubmitRequest::Entry& entry = *request_.add_jobs();
    entry.set_id(random_name());
    v1::JobPlan& plan = *entry.mutable_plan();
    plan.set_name(as_utf8(variant.choices.empty() ? cfg : concat(cfg, " [", variant.name(), ']')));
    plan.set_priority(query_.text("priority") == "high"  ? 1
                      : query_.text("priority") == "low" ? -1
                                                         : 0);
    plan.set_seconds(query_.number("seconds", 0));
    plan.set_megabytes(static_cast<uint64_t>(query_.number("megabytes", 0)));
    for (const std::string& need : comma_list(join(arguments_.all("needs"), ",")))
      plan.add_needs(as_utf8(need));
    *plan.mutable_cache() = cache_use_of(arguments_);
    for (size_t i = 0; i < steps.size(); ++i) {
      add_environment(steps[i]);
      const std::string label = v1::driver_label(steps[i].arguments.one("name"));
      if (steps[i].command->name == "driver" && std::ranges::count(plan.needs(), label) == 0)
        plan.add_needs(label);
      Submission submission =
          make_submission(steps[i], [&] { return daemon_status(); }, std::span(steps).first(i));
      plan.add_steps()->Swap(submission.request.mutable_step());
      blobs_.merge(submission.blobs);
      if (submission.outline) outlines_.push_back(std::move(*submission.outline));
    }
    const fs::path variants =
        user_path(arguments_.has("matrix_dir") ? arguments_.one("matrix_dir") : "variants");
    tickets_.push_back(
        make_ticket(steps, variant.choices.empty() ? fs::path() : variants / variant.name()));
  }

 private:
  v1::DaemonStatus daemon_status() {
    if (!status_) link_.run([&](Connection& daemon) { status_ = daemon.status(); });
    return *status_;
  }

  void warn_unless_a_worker_can(const std::vector<std::string>& needs) {
    const auto can = [&](const v1::WorkerList::Worker& worker) {
      return std::ranges::all_of(needs, [&](const std::string& need) {
        return std::ranges::count(worker.labels(), need) > 0;
      });
    };
    try {
      if (std::ranges::any_of(
              query_.daemon()
                  .call<v1::WorkerList>("Queue/ListWorkers", v1::ListWorkersRequest())
                  .workers(),
              can))
        return;
      query_.reporter.warn(concat("no worker has ", join(needs), " now; the jobs wait for one"));
    } catch (const Error& error) {
      query_.reporter.detail(error.what());  // The jobs are accepted all the same.
    }
  }

  const Query& query_;
  const Arguments& arguments_;
  PatientLink link_{query_, 10};
  std::optional<v1::DaemonStatus> status_;
  v1::SubmitRequest request_;
  std::vector<v1::Ticket> tickets_;
  std::map<std::string, LocalBlob> blobs_;
  std::vector<MemoryFile> outlines_;
};

}  // namespace

void submit_jobs(const Query& query) {
  Submitter submitter(query);
  for (const std::string& cfg : query.arguments.all("cfg")) submitter.add_cfg(cfg);
  const v1::JobList accepted = submitter.send();
  if (query.arguments.has("json")) return query.reporter.print(json_line(accepted));
  for (const v1::Job& job : accepted.jobs()) query.reporter.print(job.id() + '\n');
}

void run_in_farm(const Invocation& step, const Query& query) {
  Submitter submitter(query);
  submitter.add_job(step.arguments.one("name"), {step}, {});
  const std::string id = submitter.send().jobs(0).id();
  query.reporter.info(
      concat(step.arguments.one("name"), " is on another daemon, and is queued as job ", id));
  await_job(id, query);
}

}  // namespace oned
