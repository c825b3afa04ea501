#include "server/status_page.h"

#include <charconv>

#include "core/base/version.h"
#include "server/jobs/queued_jobs.h"
#include "server/json_messages.h"
#include "server/serving/model_reports.h"
#include "server/serving/serving.h"

namespace oned {
namespace {

constexpr std::pair<const char*, const char*> kFiles[] = {
#include "status_page.inc"
};
constexpr uint64_t kMaxArtifactBytes = 256 << 20;
constexpr int kPiecesPerReply = 64;

using Answer = std::function<HttpReply(const HttpRequest&)>;

/// The ledger may be slow, and inference shares the server's threads.
HttpRoute slow_route(TaskThread& thread, std::string path, const Answer& answer) {
  return {"GET", std::move(path), Role::kCompile,
          [&thread, answer](HttpRequest& request, const HttpRespond& respond) {
            thread.post([answer, request, respond] {
              HttpReply reply;
              try {
                reply = answer(request);
              } catch (const std::exception&) {
                reply = error_reply(Refusal::current());
              }
              respond([reply = std::move(reply)]() mutable { return std::move(reply); });
            });
            return HttpCancel();
          }};
}

/// 0 if it is absent.
int number_at(const HttpRequest& request, const std::string& place) {
  const std::string text = request.places.contains(place) ? request.places.at(place) : "0";
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require_valid(error == std::errc() && *end == '\0' && number >= 0, "'", text,
                "' is not a number");
  return number;
}

HttpReply overview(QueuedJobs& jobs, const Serving& serving, const Caller& caller) {
  Json all = {{"version", version()},
              {"user", caller.user},
              {"role", role_name(caller.role)},
              {"models", to_json(list_of(*serving.registry.models()))["models"]},
              {"cache",
               {{"bytes", jobs.store.bytes()},
                {"limit", jobs.store.limits().bytes},
                {"hits", jobs.cache.hits()},
                {"misses", jobs.cache.misses()}}}};
  try {
    v1::ListJobsRequest wanted;
    wanted.set_of_all_users(caller.is_admin());
    all["jobs"] = to_json(jobs.book.list(caller, wanted))["jobs"];
    all["workers"] = to_json(jobs.taker.workers())["workers"];
  } catch (const Error& error) {
    all["problem"] = error.what();
  }
  return {.body = compact_text(all)};
}

HttpReply job_details(JobBook& book, const HttpRequest& request) {
  const std::string& id = request.places.at("id");
  Json details = to_json(book.report(request.caller, id));
  Json& pieces = details["log"] = Json::array();
  for (int64_t place = number_at(request, "?after"); pieces.size() < kPiecesPerReply; ++place) {
    const std::optional<v1::LogPiece> piece = book.log_piece(id, place);
    if (!piece) break;
    pieces.push_back(to_json(*piece)["lines"]);
  }
  return {.body = compact_text(details)};
}

HttpReply artifact(QueuedJobs& jobs, const HttpRequest& request) {
  const v1::JobNews news = jobs.book.report(request.caller, request.places.at("id"));
  const int step = number_at(request, "step"), place = number_at(request, "artifact");
  if (step >= news.results_size() || place >= news.results(step).artifacts_size())
    refuse(Code::kNotFound, "there is no such artifact");
  const v1::Artifact& file = news.results(step).artifacts(place);
  if (file.size() > kMaxArtifactBytes) {
    refuse(Code::kExhausted, "it has ", file.size(), " bytes, and above ", kMaxArtifactBytes,
           " only `onecc wait` fetches it");
  }
  const Bytes content = jobs.store.map(owner_of(news.job()), file.digest());
  const bool is_report =
      content.text().starts_with("<!DOCTYPE html") || content.text().starts_with("<!doctype html");
  // A report is a job's own making, so it gets no origin in common with the page.
  return {.content_type = is_report ? "text/html; charset=utf-8" : "application/octet-stream",
          .headers = {{"Content-Security-Policy",
                       "sandbox allow-scripts; default-src 'none'; style-src 'unsafe-inline'; "
                       "script-src 'unsafe-inline'"},
                      {"X-Content-Type-Options", "nosniff"}},
          .body = std::string(content.text())};
}

HttpReply page(HttpRequest& /*request*/) {
  return {.content_type = "text/html; charset=utf-8",
          .headers = {{"Content-Security-Policy",
                       "default-src 'none'; connect-src 'self'; img-src data:; style-src "
                       "'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'none'"}},
          .body = kFiles[0].second};
}

}  // namespace

std::vector<HttpRoute> status_routes(QueuedJobs& jobs, Serving& serving) {
  return {prompt_route("GET", "/", Role::kCompile, page),
          slow_route(jobs.chores, "/api/overview",
                     [&](const HttpRequest& it) { return overview(jobs, serving, it.caller); }),
          slow_route(jobs.chores, "/api/jobs/{id}",
                     [&](const HttpRequest& it) { return job_details(jobs.book, it); }),
          slow_route(jobs.chores, "/api/jobs/{id}/steps/{step}/artifacts/{artifact}",
                     [&](const HttpRequest& it) { return artifact(jobs, it); })};
}

}  // namespace oned
