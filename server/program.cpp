#include "server/program.h"

#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <iostream>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/standard_streams.h"
#include "core/base/version.h"
#include "core/options/help.h"
#include "core/options/invocation.h"
#include "core/options/spelling.h"
#include "server/config_file.h"
#include "server/daemon_settings.h"
#include "server/log.h"

namespace oned {
namespace {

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

/// Prints the token, which nothing else has.
void make_first_access(const DaemonSettings& settings, const std::string& hosts) {
  create_private_folder(settings.state_dir);
  const std::vector<std::string> names = comma_list(hosts);
  make_certificate(settings.tls, names);
  print_result(Tokens(settings.access.tokens_file).create("admin", "admin").secret() + '\n');
  const Address example = {.host = names[0], .port = 7700, .is_tls = true};
  std::cerr << "That is the token of the user admin. Start oned with --listen " << example.text()
            << ", copy " << settings.tls.certificate.string()
            << " to a client, and give the token to\n  onecc login " << example.text()
            << " --certificate " << settings.tls.certificate.filename().string() << '\n';
}

void set_limits(const Options& options) {
  for (Limit* limit : limits::all()) limit->set(options.integer(limit->definition.flag));
}

/// A worker's further words are the limits' settings, in their order.
bool is_worker(const std::vector<std::string>& words) {
  return words.size() == 1 + limits::all().size() && words[0] == kWorkerFlag;
}

void run(const std::vector<std::string>& words, const Engine& engine) {
  if (is_worker(words)) {
    for (size_t i = 1; i < words.size(); ++i) limits::all()[i - 1]->set(std::stoll(words[i]));
    run_worker(engine);
  }
  const Command* command = &daemon_command();
  Arguments arguments = parse_flags(command, words);
  if (arguments.has("help")) return print_result(help_text(*command));
  if (arguments.has("version")) return print_result(concat("oned version ", version(), '\n'));
  if (arguments.has("config"))
    arguments.fill_from(read_config_file(user_path(arguments.one("config"))));
  if (arguments.has("init")) {
    make_first_access(read_settings(arguments, engine), arguments.one("init"));
  } else {
    const DaemonSettings settings = read_settings(arguments, engine);
    set_limits(arguments.settings(*command));
    for (const char* secret : {"ONED_NATS", "ONED_TOKEN"})
      unsetenv(secret);  // Workers inherit the rest.
    fail_writes_plainly();
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGCHLD, SIG_DFL);  // If our parent ignored it, workers would leave no status.
    allow_all_descriptors();
    keep_freed_memory();
    start_logging(arguments.has("verbose"));
    run_daemon(settings);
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
