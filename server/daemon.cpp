#include "server/daemon.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <cstring>

#include "core/base/version.h"
#include "server/access/tls_relay.h"
#include "server/event_loop.h"
#include "server/http_server.h"
#include "server/jobs/queued_jobs.h"
#include "server/json_messages.h"
#include "server/log.h"
#include "server/rpc_server.h"
#include "server/service_manager.h"
#include "server/serving/rest_routes.h"
#include "server/state_directory.h"
#include "server/status_page.h"

namespace oned {
namespace {

using Seconds = DaemonSettings::Seconds;

/// /proc/self/exe stays this very program when an upgrade replaces its file.
std::filesystem::path this_program() {
  const std::filesystem::path self = "/proc/self/exe";
  return exists(self) ? self : program_path();
}

JobRunner::Settings with_folders(JobRunner::Settings settings, const StateDirectory& state) {
  settings.times_folder = state.path();
  settings.cache_folder = state.cache();
  return settings;
}

/// Its parts, each after those that it uses.
class Daemon {
 public:
  explicit Daemon(const DaemonSettings& settings) : settings_(settings) {}
  ~Daemon() {
    if (relay_) relay_->stop_admitting();
  }

  void run() {
    log(Severity::kInfo, "oned ", version(), " has pid ", getpid(), " and its state in ",
        settings_.state_dir.string());
    if (settings_.sandbox && !available_confinement().starts_with("landlock"))
      log(Severity::kWarning, "the kernel has no Landlock, so workers can open the daemon's files");
    // One that a client has started is in a hurry, and nobody reads its log.
    if (!settings_.idle_limit) survey_.try_backends();
    std::vector<std::string> announcements;
    if (settings_.http_address) {
      http_.emplace(HttpServer::Settings{
          routes(),
          [this](const HttpRequest& request, Role role) { return keeper_.admit(request, role); },
          settings_.serving.request_bytes});
      announcements.push_back("serving HTTP on " +
                              listen(*settings_.http_address, *http_, "http/1.1"));
    }
    for (const Address& address : settings_.addresses)
      announcements.push_back("listening on " + listen(address, server_, "h2"));
    for (const Address& address : manager_.addresses()) {
      require_protected(address);
      announcements.push_back("listening on " + listen(address, server_, "h2"));
    }
    const std::jthread starter([&] {
      serving_.load_models();
      loop_.start_accepting();
      for (const std::string& line : announcements) log(Severity::kInfo, line);
      manager_.notify("READY=1");
    });
    loop_.run({[this](int signal) { on_signal(signal); }, [this] { return time_left(); }});
    manager_.notify("STOPPING=1");
    log(Severity::kInfo, "stopping, with ", activity_.calls(), " calls unfinished");
  }

 private:
  std::vector<std::string> labels() {
    utsname system{};
    uname(&system);
    std::vector<std::string> all = survey_.working();
    all.insert(all.begin(), system.machine);
    all.insert(all.end(), settings_.labels.begin(), settings_.labels.end());
    return all;
  }

  std::vector<HttpRoute> routes() {
    std::vector<HttpRoute> all = inference_routes(serving_);
    std::ranges::move(status_routes(queued_, serving_), std::back_inserter(all));
    Json index = {"GET /api/routes"};
    for (const HttpRoute& route : all) index.push_back(concat(route.verb, ' ', route.path));
    all.push_back(prompt_route(
        "GET", "/api/routes", Role::kInfer,
        [text = compact_text(index)](HttpRequest&) { return HttpReply{.body = text}; }));
    return all;
  }

  template <class Server>
  std::string listen(const Address& address, Server& server, const char* protocol) {
    if (address.is_tls && !relay_) relay_.emplace(settings_.tls);
    const auto take = [this, address, &server, protocol](Descriptor connection) {
      Caller caller = keeper_.caller_at(connection.get(), address);
      if (!caller.is_exempt) {
        caller.obstacle = connections_.admit(
            connection.get(), address.is_unix() ? "user " + caller.user : caller.origin);
      }
      log(Severity::kDetail, "a client connected from ", caller.origin);
      const auto serve = [&server, caller](Descriptor plain) {
        server.serve(std::move(plain), caller);
      };
      address.is_tls ? relay_->serve(std::move(connection), protocol, serve)
                     : serve(std::move(connection));
    };
    Descriptor given = manager_.take_socket(address);
    if (!given) return loop_.listen(address, settings_.socket_group, take).text();
    loop_.adopt(std::move(given), address, take);
    return address.text();
  }

  void on_signal(int signal) {
    log(Severity::kInfo, "got SIG", sigabbrev_np(signal));
    is_out_of_patience_ = activity_.draining_time().has_value();
    server_.start_draining();
  }

  Seconds time_left() {
    if (!activity_.draining_time()) {
      if (!settings_.idle_limit) return std::chrono::days(1);
      if (!serving_.registry.models()->empty()) activity_.touch();
      const Seconds until_idle = *settings_.idle_limit - activity_.idle_time();
      if (until_idle > Seconds()) return until_idle;
      log(Severity::kInfo, "idle for ", settings_.idle_limit->count(), " seconds");
      server_.start_draining();
    }
    if (is_out_of_patience_ || activity_.calls() == 0) return {};
    return settings_.grace - *activity_.draining_time();
  }

  const DaemonSettings& settings_;
  /// Before the parts that start threads.
  ServiceManager manager_;
  EventLoop loop_;
  const StateDirectory state_{settings_.state_dir};
  Gatekeeper keeper_{settings_.access};
  const std::unique_ptr<Ledger> ledger_ =
      settings_.farm ? open_nats_ledger(*settings_.farm) : open_sqlite_ledger(state_.jobs());
  BlobStore store_{state_.store(), settings_.store, ledger_.get()};
  StepCache cache_{*ledger_, store_, this_program()};
  WorkerPool workers_{this_program(), state_.scratch(),
                      settings_.sandbox ? &*settings_.sandbox : nullptr};
  JobRunner jobs_{store_, workers_, with_folders(settings_.jobs, state_), &cache_, ledger_.get()};
  BackendSurvey survey_{settings_.backends, settings_.can_try_backends ? &workers_ : nullptr};
  Activity activity_{[this] { loop_.wake(); }};
  Serving serving_{{activity_, store_, workers_, jobs_, keeper_.audit, settings_.runtime,
                    state_.models(), state_.cache(), state_.scratch()},
                   settings_.serving};
  QueuedJobs queued_{*ledger_,
                     store_,
                     cache_,
                     jobs_,
                     activity_,
                     {{settings_.worker_name, [this] { return labels(); }, settings_.max_attempts},
                      settings_.user_jobs,
                      settings_.retention}};
  ConnectionLimits connections_{settings_.connections, serving_.timers};
  /// It outlasts the servers, whose last replies it carries.
  std::optional<TlsRelay> relay_;
  RpcServer server_{{activity_, store_, jobs_, state_.scratch(), survey_, serving_, queued_,
                     keeper_, settings_.sandbox ? available_confinement() : "none"}};
  std::optional<HttpServer> http_;
  bool is_out_of_patience_ = false;
};

}  // namespace

void run_daemon(const DaemonSettings& settings) {
  for (const Address& address : settings.addresses) require_protected(address);
  if (settings.http_address) require_protected(*settings.http_address);
  Daemon(settings).run();
}

}  // namespace oned
