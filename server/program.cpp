#include "server/program.h"

#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <iostream>

#include "core/base/cores.h"
#include "core/base/error.h"
#include "core/base/version.h"
#include "core/options/help.h"
#include "core/options/invocation.h"
#include "server/daemon.h"
#include "server/log.h"

namespace oned {
namespace {

Serving::Settings read_serving(const Options& options) {
  Serving::Settings settings = {
      .threads = options.has("inference_threads")
                     ? static_cast<int>(options.integer("inference_threads"))
                     : available_cores(),
      .request_bytes = static_cast<size_t>(options.integer("request_megabytes")) << 20};
  if (options.has("model_megabytes"))
    settings.budget_bytes = options.integer("model_megabytes") << 20;
  if (options.has("model_repository"))
    settings.repository = user_path(options.text("model_repository"));
  return settings;
}

/// Each client takes a descriptor, and so does each of its regions.
void allow_all_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// Else glibc hands each request's buffers back to the kernel, and the next one faults them in
/// again.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
}

DaemonSettings read_settings(const Arguments& arguments, const Engine& engine) {
  using Seconds = DaemonSettings::Seconds;
  const Options options = arguments.settings(daemon_command());
  DaemonSettings settings = {
      .state_dir =
          options.has("state_dir") ? user_path(options.text("state_dir")) : default_state_dir(),
      .backends = engine.backends,
      .runtime = engine.runtime,
      .serving = read_serving(options),
      .can_try_backends = engine.device_of != nullptr,
      .max_jobs = options.has("max_jobs") ? static_cast<int>(options.integer("max_jobs"))
                                          : available_cores(),
      .store_bytes = static_cast<uint64_t>(options.integer("store_megabytes")) << 20,
      .grace = Seconds(options.real("grace_seconds")),
      .measure_wait = Seconds(options.real("measure_wait_seconds"))};
  if (options.has("idle_seconds")) settings.idle_limit = Seconds(options.real("idle_seconds"));
  if (options.has("http")) settings.http_address = Address::parse(options.text("http"));
  for (const std::string& text : arguments.all("listen")) {
    settings.addresses.push_back(Address::parse(text));
  }
  if (settings.addresses.empty()) settings.addresses = {default_address(settings.state_dir)};
  return settings;
}

void run(const std::vector<std::string>& words, const Engine& engine) {
  if (words == std::vector<std::string>{kWorkerFlag}) run_worker(engine);
  const Command* command = &daemon_command();
  const Arguments arguments = parse_flags(command, words);
  if (arguments.has("help")) {
    std::cout << help_text(*command);
  } else if (arguments.has("version")) {
    std::cout << "oned version " << version() << '\n';
  } else {
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGCHLD, SIG_DFL);  // If our parent ignored it, workers would leave no status.
    allow_all_descriptors();
    keep_freed_memory();
    start_logging(arguments.has("verbose"));
    run_daemon(read_settings(arguments, engine));
  }
}

int report(ErrorKind kind, std::string_view message) {
  std::cerr << "oned: error: " << message << '\n';
  return static_cast<int>(kind);
}

}  // namespace

int run_program(const std::vector<std::string>& words, const Engine& engine) {
  try {
    run(words, engine);
    return 0;
  } catch (const Error& error) {
    return report(error.kind(), error.what());
  } catch (const std::exception& error) {
    return report(ErrorKind::kBadInput, error.what());
  }
}

}  // namespace oned
