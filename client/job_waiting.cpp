#include <set>

#include "client/baseline.h"
#include "client/job_tickets.h"
#include "client/outputs.h"
#include "client/patient_link.h"
#include "client/queue_commands.h"
#include "client/steps.h"
#include "core/base/digest.h"
#include "core/base/error.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

const Command& step_named(const std::string& name) {
  const Command* command = find_command(name);
  require(command != nullptr && command->is_step, "this onecc has no step '", name, "'");
  return *command;
}

/// For one who has no ticket: FOLDER/<step>-<command>/<option>.
v1::Ticket ticket_into(const fs::path& folder, const v1::JobNews& news) {
  v1::Ticket ticket;
  ticket.set_makes_folders(true);
  for (int i = 0; i < std::min(news.job().steps_size(), news.results_size()); ++i) {
    const Command& command = step_named(news.job().steps(i));
    v1::Ticket::Step& step = *ticket.add_steps();
    step.set_command(std::string(command.name));
    for (const Option& option : command.options) {
      const bool is_made =
          std::ranges::count(news.results(i).artifacts(), option.name, &v1::Artifact::option) > 0;
      if (!option.is_output() || (!is_made && !option.is_for_debugging)) continue;
      (*step.mutable_outputs())[std::string(option.name)] =
          folder / concat(i + 1, '-', command.name) / option.name;
    }
  }
  return ticket;
}

class Waiter {
 public:
  explicit Waiter(const Query& query) : query_(query), link_(query, 120) {
    link_.run([&](Connection& daemon) { ids_ = chosen_jobs(query, daemon); });
    // An id that is wrong, or whose outputs have no place, shows before the waiting begins.
    for (const std::string& id : ids_) {
      if (find_ticket(id) || query.arguments.has("output_dir")) continue;
      follow_job(link_, id, /*waits_for_end=*/false, [](const v1::LogPiece::Line&) {});
      fail_as(ErrorKind::kUsage, "job ", id,
              " was not submitted from here, so its outputs need an --output_dir");
    }
  }

  std::vector<JobReport> wait_for_all() {
    std::vector<JobReport> reports;
    reports.reserve(ids_.size());
    for (const std::string& id : ids_) reports.push_back(wait_for(id));
    return reports;
  }

 private:
  JobReport wait_for(const std::string& id) {
    JobReport report;
    std::map<int, std::string> logs;
    const v1::JobNews news =
        follow_job(link_, id, /*waits_for_end=*/true, [&](const v1::LogPiece::Line& entry) {
          const Severity severity = to_severity(entry.line().severity());
          query_.reporter.log(severity,
                              concat(ids_.size() > 1 ? id + ": " : "", entry.line().text()));
          const std::string line =
              concat(severity == Severity::kWarning ? "warning: " : "", entry.line().text(), '\n');
          logs[entry.step()] += line;
          report.log += line;
        });
    report.job = news.job();
    report.figures = figures_of(news);
    try {
      write_results(news, logs);
    } catch (const Error& error) {
      if (report.job.exit_status() != 0) return report;
      report.job.set_state("not written");
      report.job.set_exit_status(static_cast<int>(error.kind()));
      report.job.set_message(as_utf8(error.what()));
    }
    return report;
  }

  void write_results(const v1::JobNews& news, std::map<int, std::string>& logs) {
    const v1::Job& job = news.job();
    const v1::Ticket ticket =
        query_.arguments.has("output_dir")
            ? ticket_into(user_path(query_.arguments.one("output_dir")) / job.id(), news)
            : find_ticket(job.id()).value();
    require(job.exit_status() != 0 || news.results_size() == job.steps_size(),
            "its results have left the daemon's store; submit it again");
    for (int i = 0; i < std::min(ticket.steps_size(), news.results_size()); ++i) {
      const v1::Ticket::Step& step = ticket.steps(i);
      const v1::StepResult& result = news.results(i);
      Invocation places = {&step_named(step.command())};
      for (const Option& option : places.command->options) {
        const auto path = step.outputs().find(std::string(option.name));
        if (path == step.outputs().end()) continue;
        if (ticket.makes_folders()) create_directories(fs::path(path->second).parent_path());
        places.arguments.set(option, path->second);
      }
      if (!query_.arguments.has("json")) query_.reporter.print(result.printed());
      const int status = result.outcome().exit_status();
      if (status == 0 || status == static_cast<int>(ErrorKind::kCheckFailed))
        link_.run([&](Connection& daemon) { download(daemon, job.id(), places, result); });
      if (step.log().empty()) continue;
      create_directories(fs::path(step.log()).parent_path());
      write_file(step.log(), concat("job ", job.id(), '\n', logs[i],
                                    status != 0 ? concat("error: ", job.message(), '\n') : ""));
    }
  }

  static void download(Connection& daemon, const std::string& id, const Invocation& places,
                       const v1::StepResult& result) {
    Outputs outputs(places);
    for (const v1::Artifact& artifact : result.artifacts()) {
      outputs.begin_artifact(artifact.option(), artifact.path(), artifact.size());
      v1::BlobName name;
      name.set_digest(artifact.digest());
      name.set_job(id);
      Sha256 hash;
      v1::BlobChunk chunk;
      daemon.stream("Queue/Download", name, chunk, [&] {
        hash.update(chunk.data());
        outputs.append(chunk.data());
      });
      if (hash.finish() != artifact.digest())
        fail_as(ErrorKind::kUnavailable, "a file has arrived damaged");
    }
    outputs.commit(result.outcome().exit_status() == 0 ? Outputs::Which::kAll
                                                       : Outputs::Which::kOnlyForDebugging);
  }

  const Query& query_;
  PatientLink link_;
  std::vector<std::string> ids_;
};

/// With their common exit status, if they have one.
void fail_if_any_has(const std::vector<JobReport>& reports) {
  std::vector<std::string> messages;
  std::set<int> statuses;
  for (const auto& [job, log, figures] : reports) {
    if (job.exit_status() == 0) continue;
    messages.push_back(concat(job.name(), " (job ", job.id(), "): ", job.message()));
    statuses.insert(job.exit_status());
  }
  if (messages.empty()) return;
  fail_as(to_error_kind(statuses.size() == 1 ? *statuses.begin() : 1),
          reports.size() > 1
              ? concat(messages.size(), " of ", reports.size(), " jobs have failed:\n  ")
              : "",
          join(messages, "\n  "));
}

}  // namespace

void await_job(const std::string& id, const Query& query) {
  Arguments arguments;
  arguments.set(*find_command("wait")->find_option("id"), id);
  fail_if_any_has(Waiter({arguments, query.locator, query.reporter}).wait_for_all());
}

void wait_for_jobs(const Query& query) {
  const Arguments& arguments = query.arguments;
  for (const char* option : {"update_baseline", "max_growth", "max_score_drop", "max_slowdown"}) {
    if (arguments.has(option) && !arguments.has("baseline"))
      fail_as(ErrorKind::kUsage, "--", option, " needs --baseline");
  }
  std::optional<BaselineFile> baseline;
  if (arguments.has("baseline")) baseline.emplace(query);
  if (arguments.has("junit"))
    AtomicFile{user_path(arguments.one("junit"))};  // It fails now, and not after an hour.

  std::vector<JobReport> reports = Waiter(query).wait_for_all();
  if (baseline) baseline->apply_to(reports);
  if (arguments.has("junit"))
    write_file(user_path(arguments.one("junit")),
               junit_text(reports, arguments.has("batch") ? arguments.one("batch") : "onecc"));
  v1::JobList list;
  for (const JobReport& report : reports) *list.add_jobs() = report.job;
  query.reporter.print(arguments.has("json") ? json_line(list) : summary_table(reports));
  fail_if_any_has(reports);
}

}  // namespace oned
