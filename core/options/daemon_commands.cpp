#include <map>

#include "core/base/limits.h"
#include "core/options/table_rows.h"

namespace oned {
namespace {

using enum OptionKind;
using namespace rows;

Option text(std::string_view name, std::string_view placeholder, std::string_view help) {
  return valued(kText, name, '\0', placeholder, help);
}

Option texts(std::string_view name, std::string_view placeholder, std::string_view help) {
  return valued(kTexts, name, '\0', placeholder, help);
}

std::vector<Option> daemon_options() {
  return {
      texts("listen", "ADDRESS",
            "unix:PATH, a loopback HOST:PORT or tls:HOST:PORT; repeats; by default a socket in "
            "--state_dir"),
      text("http", "ADDRESS", "also serve REST inference, /metrics and the status page"),
      text("state_dir", "DIR",
           "where it keeps its files; by default $ONED_STATE_DIR or ~/.local/state/oned"),
      with_default("30", number(kReal, "grace_seconds", 0, 86400,
                                "how long jobs may go on after it is told to stop")),
      number(kReal, "idle_seconds", 0.1, 1e6,
             "exit after this long without a call, unless it serves models"),

      number(kInteger, "max_jobs", 1, 1024, "jobs that run at once; by default one per core"),
      number(kReal, "job_seconds", 0.001, 1e8, "the longest that a job may run"),
      number(kInteger, "job_megabytes", 1, 1e9, "the most memory that a job may take"),
      with_default("60", number(kReal, "measure_wait_seconds", 0, 86400,
                                "how long a measurement waits for the other jobs to end")),
      with_default("4096", number(kInteger, "store_megabytes", 0, 1e9,
                                  "above this, the files unused for longest are dropped")),
      with_default("14", number(kReal, "retention_days", 0.01, 36500,
                                "how long ended jobs and unused files are kept")),
      number(kInteger, "user_megabytes", 1, 1e9, "each user's quota of the store"),
      with_default("5000",
                   number(kInteger, "user_jobs", 1, 1e9, "each user's quota of unfinished jobs")),

      with_default("16384", number(kInteger, "max_connections", 1, 1e6,
                                   "open connections, over gRPC and HTTP together")),
      with_default("4096", number(kInteger, "user_connections", 1, 1e6,
                                  "those of one local user, or from one address")),
      with_default("100000", number(kInteger, "user_calls_per_second", 1, 1e9,
                                    "each user's calls and requests, but for health checks")),

      text("driver_dir", "DIR",
           "has a NAME.driver for each vendor's driver that jobs may run; by default "
           "<prefix>/lib/oned/drivers"),

      text("model_repository", "DIR", "serve the models in this folder, which has Triton's layout"),
      number(kInteger, "model_megabytes", 1, 1e9,
             "above this, idle models are unloaded until their next request"),
      number(kInteger, "inference_threads", 1, 1024,
             "the threads that all served models share; by default one per core"),
      with_default("1024",
                   number(kInteger, "request_megabytes", 1, 2047, "the largest inference request")),

      text("init", "HOST,...", "make a certificate for these names and a first token, and exit"),
      text("tls_certificate", "FILE", "by default certificate.pem in --state_dir"),
      text("tls_key", "FILE", "by default key.pem in --state_dir"),
      text("tokens", "FILE", "the tokens' hashes; by default tokens in --state_dir"),
      toggle("require_tokens", "ask for a token on loopback TCP too"),
      text("socket_group", "GROUP", "let this group use the Unix sockets"),
      choice("local_role", '\0', "of that group's other users", {"compile", "infer", "admin"}),
      toggle("no_sandbox", "do not confine the workers"),
      texts("sandbox_read", "PATH", "let drivers and plug-ins read and run this too; repeats"),
      texts("sandbox_write", "PATH", "let them write this folder or device too; repeats"),

      text("nats", "URL,...", "join the farm on these NATS servers; also $ONED_NATS"),
      text("nats_credentials", "FILE", "a .creds file for them"),
      text("nats_ca", "FILE", "use TLS with them, and trust these certificates"),
      number(kInteger, "nats_replicas", 1, 5,
             "copies of a new farm's data; by default 3 with three URLs, else 1"),
      number(kInteger, "lease_seconds", 3, 3600,
             "a silent daemon's job goes to another after this; by default 15"),
      number(kInteger, "max_attempts", 1, 1e6,
             "a job fails when this many daemons in a row vanish under it"),
      text("worker_name", "NAME", "what the farm calls it; by default made of the host's"),
      texts("label", "WORD", "what a job may ask for with --needs; repeats"),
  };
}

std::vector<Option> with_limits(std::vector<Option> options) {
  static std::map<const Limit*, std::string> defaults;  // An option only points at its texts.
  for (const Limit* limit : limits::all()) {
    const Limit::Definition& row = limit->definition;
    const auto highest = static_cast<double>(row.highest);
    options.push_back(with_default(defaults[limit] = std::to_string(row.usual),
                                   number(kInteger, row.flag, 1, highest, row.help)));
  }
  return options;
}

std::vector<Option> daemon_controls() {
  std::vector<Option> controls = basic_controls();
  controls.push_back(valued(kText, "config", 'C', "FILE", "take missing options from this file"));
  return controls;
}

}  // namespace

const Command& daemon_command() {
  static const Command command = {
      .typed = "oned",
      .summary = "the daemon that compiles and runs neural networks for onecc",
      .options = with_limits(daemon_options()),
      .controls = daemon_controls()};
  return command;
}

}  // namespace oned
