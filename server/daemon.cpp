#include "server/daemon.h"

#include <unistd.h>

#include <cstring>

#include "core/base/version.h"
#include "server/event_loop.h"
#include "server/http_server.h"
#include "server/log.h"
#include "server/rpc_server.h"
#include "server/serving/rest_routes.h"
#include "server/state_directory.h"

namespace oned {
namespace {

using Seconds = DaemonSettings::Seconds;

/// /proc/self/exe stays this very program when an upgrade replaces its file.
std::filesystem::path this_program() {
  const std::filesystem::path self = "/proc/self/exe";
  return exists(self) ? self : program_path();
}

template <class Server>
EventLoop::OnConnection handing_to(Server& server) {
  return [&server](Descriptor connection) {
    const Caller caller = caller_at(connection.get());
    log(Severity::kDetail, "user ", caller.user, " connected");
    server.serve(std::move(connection), caller);
  };
}

/// A page in the user's browser can reach loopback too, also under a name of its own.
Caller identify_http(const HttpRequest& request) {
  const std::string host(request.header("host"));
  const std::string_view origin = request.header("origin");
  if (!origin.empty() && !origin.ends_with("://" + host)) {
    refuse(Code::kDenied, "a page from ", origin, " may not call the daemon");
  }
  return request.caller;
}

}  // namespace

void run_daemon(const DaemonSettings& settings) {
  for (const Address& address : settings.addresses) require_local(address);
  if (settings.http_address) require_local(*settings.http_address);

  EventLoop loop;
  const StateDirectory state(settings.state_dir);
  BlobStore store(state.store(), {.bytes = settings.store_bytes});
  WorkerPool workers(this_program(), state.scratch());
  JobRunner jobs(store, workers,
                 {settings.max_jobs, state.path(), state.cache(), settings.measure_wait});
  BackendSurvey survey(settings.backends, settings.can_try_backends ? &workers : nullptr);
  Activity activity([&] { loop.wake(); });
  Serving serving({activity, store, workers, jobs, settings.runtime, state.models(), state.cache(),
                   state.scratch()},
                  settings.serving);
  RpcServer server({activity, store, jobs, state.scratch(), survey, serving});
  std::optional<HttpServer> http;

  log(Severity::kInfo, "oned ", version(), " has pid ", getpid(), " and its state in ",
      settings.state_dir.string());
  // One that a client has started is in a hurry, and nobody reads its log.
  if (!settings.idle_limit) survey.try_backends();
  std::vector<std::string> announcements;
  if (settings.http_address) {
    http.emplace(HttpServer::Settings{inference_routes(serving), identify_http,
                                      settings.serving.request_bytes});
    announcements.push_back("serving HTTP on " +
                            loop.listen(*settings.http_address, handing_to(*http)).text());
  }
  for (const Address& address : settings.addresses) {
    announcements.push_back("listening on " + loop.listen(address, handing_to(server)).text());
  }
  const std::jthread starter([&] {
    serving.load_models();
    loop.start_accepting();
    for (const std::string& line : announcements) log(Severity::kInfo, line);
  });

  bool out_of_patience = false;
  const auto on_signal = [&](int signal) {
    log(Severity::kInfo, "got SIG", sigabbrev_np(signal));
    out_of_patience = activity.draining_time().has_value();
    server.start_draining();
  };
  const auto time_left = [&]() -> Seconds {
    if (!activity.draining_time()) {
      if (!settings.idle_limit) return std::chrono::days(1);
      if (!serving.registry.models()->empty()) activity.touch();
      const Seconds until_idle = *settings.idle_limit - activity.idle_time();
      if (until_idle > Seconds()) return until_idle;
      log(Severity::kInfo, "idle for ", settings.idle_limit->count(), " seconds");
      server.start_draining();
    }
    if (out_of_patience || activity.calls() == 0) return Seconds();
    return settings.grace - *activity.draining_time();
  };
  loop.run({on_signal, time_left});
  log(Severity::kInfo, "stopping, with ", activity.calls(), " calls unfinished");
}

}  // namespace oned
