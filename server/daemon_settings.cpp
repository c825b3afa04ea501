#include "server/daemon_settings.h"

#include <unistd.h>

#include "core/base/cores.h"
#include "core/base/digest_of.h"
#include "core/base/environment_variable.h"
#include "core/options/invocation.h"
#include "server/drivers/manifest.h"
#include "server/jobs/job_book.h"

namespace oned {
namespace {

namespace fs = std::filesystem;
using Seconds = DaemonSettings::Seconds;

constexpr int kLeaseSeconds = 15;

class Flags {
 public:
  explicit Flags(const Arguments& arguments) : options(arguments.settings(daemon_command())) {}

  int count(const char* name, int otherwise) const {
    return options.has(name) ? static_cast<int>(options.integer(name)) : otherwise;
  }
  uint64_t bytes(const char* name) const {
    return options.has(name) ? options.integer(name) << 20 : UINT64_MAX;
  }
  Seconds seconds(const char* name) const {
    return Seconds(options.has(name) ? options.real(name) : 0);
  }
  fs::path path(const char* name, const fs::path& otherwise = {}) const {
    return options.has(name) ? user_path(options.text(name)) : otherwise;
  }

  const Options options;
};

/// A URL may have a password, which other users could read on a command line.
std::optional<NatsSettings> read_farm(const Flags& flags, Seconds retention) {
  const std::string urls =
      flags.options.has("nats") ? flags.options.text("nats") : environment_variable("ONED_NATS");
  for (const char* flag : {"nats_credentials", "nats_ca", "nats_replicas", "lease_seconds"}) {
    if (urls.empty() && flags.options.has(flag))
      fail_as(ErrorKind::kUsage, "--", flag, " needs --nats");
  }
  if (urls.empty()) return std::nullopt;
  return NatsSettings{urls,
                      flags.path("nats_credentials"),
                      flags.path("nats_ca"),
                      flags.count("nats_replicas", 0),
                      Seconds(flags.count("lease_seconds", kLeaseSeconds)),
                      retention};
}

std::optional<Sandbox> read_sandbox(const Arguments& arguments) {
  Sandbox sandbox;
  for (const auto& [flag, paths] :
       {std::pair("sandbox_read", &sandbox.readable), {"sandbox_write", &sandbox.writable}}) {
    if (arguments.has(flag) && arguments.has("no_sandbox"))
      fail_as(ErrorKind::kUsage, "--", flag, " does not go with --no_sandbox");
    for (const std::string& path : arguments.all(flag)) paths->push_back(user_path(path));
  }
  return arguments.has("no_sandbox") ? std::nullopt : std::optional(sandbox);
}

std::vector<v1::InstalledDriver> read_drivers(const Flags& flags) {
  const fs::path folder =
      flags.path("driver_dir", program_path().parent_path().parent_path() / "lib/oned/drivers");
  std::error_code unreadable;
  if (!flags.options.has("driver_dir") && !exists(folder, unreadable)) return {};
  return read_manifests(folder);
}

std::string default_worker_name(const fs::path& state_dir) {
  char host[256] = {};
  gethostname(host, sizeof host - 1);
  return as_utf8(concat(host, '-', digest_of(state_dir.string()).substr(0, 4)));
}

}  // namespace

DaemonSettings read_settings(const Arguments& arguments, const Engine& engine) {
  const Flags flags(arguments);
  const fs::path state = arguments.has("state_dir") ? flags.path("state_dir") : default_state_dir();
  const Seconds retention = flags.seconds("retention_days") * 86400;
  const std::optional<NatsSettings> farm = read_farm(flags, retention);
  DaemonSettings settings = {
      .state_dir = state,
      .socket_group = arguments.one("socket_group"),
      .tls = {flags.path("tls_certificate", state / "certificate.pem"),
              flags.path("tls_key", state / "key.pem")},
      .access = {flags.path("tokens", state / "tokens"), state / "audit.log",
                 arguments.has("require_tokens"), role_named(flags.options.text("local_role")),
                 flags.options.integer("user_calls_per_second")},
      .connections = {static_cast<size_t>(flags.options.integer("max_connections")),
                      static_cast<size_t>(flags.options.integer("user_connections"))},
      .sandbox = read_sandbox(arguments),
      .backends = engine.backends,
      .runtime = engine.runtime,
      .can_try_backends = engine.device_of != nullptr,
      .serving = {flags.count("inference_threads", available_cores()),
                  flags.bytes("model_megabytes"), flags.bytes("request_megabytes"),
                  flags.path("model_repository")},
      .jobs = {.max_jobs = flags.count("max_jobs", available_cores()),
               .measure_wait = flags.seconds("measure_wait_seconds"),
               .seconds = flags.seconds("job_seconds").count(),
               .megabytes = static_cast<uint64_t>(flags.count("job_megabytes", 0)),
               .drivers = read_drivers(flags),
               .seat_lease = Seconds(flags.count("lease_seconds", kLeaseSeconds))},
      .store = {.bytes = flags.bytes("store_megabytes"),
                .user_bytes = flags.bytes("user_megabytes")},
      .user_jobs = static_cast<size_t>(flags.options.integer("user_jobs")),
      // A single daemon's end is hardly ever its job's fault, since that runs in another process.
      .max_attempts = flags.count("max_attempts", farm ? 10 : 100),
      .retention = retention,
      .farm = farm,
      .worker_name = arguments.has("worker_name") ? as_utf8(arguments.one("worker_name"))
                                                  : default_worker_name(state),
      .labels = arguments.all("label"),
      .grace = flags.seconds("grace_seconds")};
  if (!std::ranges::all_of(settings.labels, is_label))
    fail_as(ErrorKind::kUsage, "a --label has letters, digits, '_', '-' and '='");
  if (arguments.has("idle_seconds")) settings.idle_limit = flags.seconds("idle_seconds");
  if (arguments.has("http")) settings.http_address = Address::parse(arguments.one("http"));
  for (const std::string& text : arguments.all("listen"))
    settings.addresses.push_back(Address::parse(text));
  if (settings.addresses.empty()) settings.addresses = {default_address(state)};
  return settings;
}

}  // namespace oned
