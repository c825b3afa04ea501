#include "server/daemon.h"

#include <unistd.h>

#include <cstring>

#include "core/base/version.h"
#include "server/event_loop.h"
#include "server/log.h"
#include "server/rpc_server.h"
#include "server/state_directory.h"

namespace oned {
namespace {

using Seconds = DaemonSettings::Seconds;

/// /proc/self/exe stays this very program when an upgrade replaces its file.
std::filesystem::path this_program() {
  const std::filesystem::path self = "/proc/self/exe";
  return exists(self) ? self : program_path();
}

}  // namespace

void run_daemon(const DaemonSettings& settings) {
  for (const Address& address : settings.addresses) require_local(address);

  EventLoop loop;
  const StateDirectory state(settings.state_dir);
  BlobStore store(state.store(), {.bytes = settings.store_bytes});
  WorkerPool workers(this_program(), state.scratch());
  JobRunner jobs(store, workers,
                 {settings.max_jobs, state.path(), state.cache(), settings.measure_wait});
  BackendSurvey survey(settings.backends, settings.can_try_backends ? &workers : nullptr);
  Activity activity([&] { loop.wake(); });
  RpcServer server({activity, store, jobs, state.scratch(), survey});

  log(Severity::kInfo, "oned ", version(), " has pid ", getpid(), " and its state in ",
      settings.state_dir.string());
  // One that a client has started is in a hurry, and nobody reads its log.
  if (!settings.idle_limit) survey.try_backends();
  for (const Address& address : settings.addresses) {
    log(Severity::kInfo, "listening on ", loop.listen(address).text());
  }

  bool out_of_patience = false;
  const auto on_connection = [&](Descriptor connection, Caller caller) {
    log(Severity::kDetail, "user ", caller.uid, " connected");
    server.serve(std::move(connection), caller);
  };
  const auto on_signal = [&](int signal) {
    log(Severity::kInfo, "got SIG", sigabbrev_np(signal));
    out_of_patience = activity.draining_time().has_value();
    server.start_draining();
  };
  const auto time_left = [&]() -> Seconds {
    if (!activity.draining_time()) {
      if (!settings.idle_limit) return std::chrono::days(1);
      const Seconds until_idle = *settings.idle_limit - activity.idle_time();
      if (until_idle > Seconds()) return until_idle;
      log(Severity::kInfo, "idle for ", settings.idle_limit->count(), " seconds");
      server.start_draining();
    }
    if (out_of_patience || activity.calls() == 0) return Seconds();
    return settings.grace - *activity.draining_time();
  };
  loop.run({on_connection, on_signal, time_left});
  log(Severity::kInfo, "stopping, with ", activity.calls(), " calls unfinished");
}

}  // namespace oned
