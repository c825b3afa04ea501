#include "client/queue_commands.h"

#include <iomanip>

#include "client/job_tickets.h"
#include "client/patient_link.h"
#include "core/base/error.h"
#include "core/base/table.h"

namespace oned {
namespace {

std::string time_text(double seconds_since_1970) {
  const auto time = static_cast<std::time_t>(seconds_since_1970);
  std::tm parts{};
  return concat(std::put_time(localtime_r(&time, &parts), "%F %T"));
}

void print_jobs(const Query& query, const v1::JobList& list) {
  if (query.arguments.has("json")) return query.reporter.print(json_line(list));
  if (list.jobs().empty()) return query.reporter.info("there are no jobs");
  std::vector<std::vector<std::string>> rows = {
      {"id", "state", "submitted", "owner", "worker", "batch", "name"}};
  for (const v1::Job& job : list.jobs()) {
    rows.push_back({job.id(), job.state() + (job.cached() ? ", cached" : ""),
                    time_text(job.submitted()), job.owner(), job.worker(), job.batch(),
                    job.name()});
  }
  query.reporter.print(table_text(rows, "lllllll"));
}

void print_workers(const Query& query, const v1::WorkerList& list) {
  if (query.arguments.has("json")) return query.reporter.print(json_line(list));
  std::vector<std::vector<std::string>> rows = {{"name", "state", "jobs", "version", "labels"}};
  for (const v1::WorkerList::Worker& worker : list.workers()) {
    rows.push_back({worker.name(), worker.draining() ? "draining" : "taking jobs",
                    concat(worker.running(), " of ", worker.slots()), worker.version(),
                    join(worker.labels(), " ")});
  }
  query.reporter.print(table_text(rows, "lllll"));
}

}  // namespace

std::vector<std::string> chosen_jobs(const Query& query, Connection& daemon) {
  std::vector<std::string> ids = query.arguments.all("id");
  if (ids.empty() != query.arguments.has("batch"))
    fail_as(ErrorKind::kUsage, "give either the jobs' ids or --batch");
  if (!ids.empty()) return ids;
  v1::ListJobsRequest request;
  request.set_batch(query.text("batch"));
  for (const v1::JobList list = daemon.call<v1::JobList>("Queue/List", request);
       const v1::Job& job : list.jobs())
    ids.push_back(job.id());
  return ids;
}

v1::JobNews follow_job(PatientLink& link, const std::string& id, bool waits_for_end,
                       const std::function<void(const v1::LogPiece::Line&)>& on_line) {
  v1::FollowRequest request;
  request.set_id(id);
  request.set_waits_for_end(waits_for_end);
  v1::JobNews news;
  link.run([&](Connection& daemon) {
    daemon.stream("Queue/Follow", v1::FollowRequest(request), news, [&] {
      for (const v1::LogPiece::Line& line : news.log().lines()) on_line(line);
      if (news.has_log()) request.set_after(request.after() + 1);
    });
    if (!news.has_job())
      fail_as(ErrorKind::kUnavailable, "the daemon has stopped telling of job ", id);
  });
  return news;
}

void list_jobs(const Query& query) {
  v1::ListJobsRequest request;
  request.set_batch(query.text("batch"));
  request.set_limit(static_cast<int>(query.number("limit", 0)));
  request.set_of_all_users(query.arguments.has("all"));
  if (query.arguments.has("batch") &&
      (query.arguments.has("limit") || query.arguments.has("all"))) {
    fail_as(ErrorKind::kUsage, "--batch goes with neither --limit nor --all");
  }
  print_jobs(query, query.daemon().call<v1::JobList>("Queue/List", request));
}

void show_log(const Query& query) {
  PatientLink link(query, 120);
  const v1::JobNews news = follow_job(
      link, query.text("id"), query.arguments.has("follow"), [&](const v1::LogPiece::Line& entry) {
        const bool is_warning = entry.line().severity() == v1::LogLine::SEVERITY_WARNING;
        query.reporter.print(concat(is_warning ? "warning: " : "", entry.line().text(), '\n'));
      });
  if (!news.job().message().empty())
    query.reporter.print(concat("error: ", news.job().message(), '\n'));
}

void cancel_jobs(const Query& query) {
  Connection daemon = query.daemon();
  v1::JobChoice choice;
  for (const std::string& id : chosen_jobs(query, daemon)) choice.add_ids(id);
  print_jobs(query, daemon.call<v1::JobList>("Queue/Cancel", choice));
}

void collect_garbage(const Query& query) {
  v1::CollectionRequest request;
  request.set_seconds(query.number("older_than_days", -1) * 86400);
  const auto dropped = query.daemon().call<v1::Collection>("Queue/CollectGarbage", request);
  drop_old_tickets();
  query.reporter.print(query.arguments.has("json")
                           ? json_line(dropped)
                           : concat("dropped ", dropped.jobs(), " jobs, ", dropped.cache_entries(),
                                    " cached steps and ", with_decimals(dropped.megabytes(), 1),
                                    " MiB\n"));
}

void list_workers(const Query& query) {
  print_workers(query,
                query.daemon().call<v1::WorkerList>("Queue/ListWorkers", v1::ListWorkersRequest()));
}

void drain_worker(const Query& query) {
  v1::DrainRequest request;
  request.set_resumes(query.arguments.has("resume"));
  print_workers(query, query.daemon().call<v1::WorkerList>("Queue/Drain", request));
}

}  // namespace oned
