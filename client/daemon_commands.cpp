#include "client/daemon_commands.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "core/base/error.h"

namespace oned {
namespace {

/// From its last answer to its exit. Bounded, since in a container its pid is not ours to watch.
constexpr int kExitPatienceMs = 2000;

}  // namespace

void show_status(const Query& query) {
  const auto& [arguments, locator, reporter] = query;
  Connection connection = locator.find_or_start().connection;
  const v1::DaemonStatus status = connection.status_with_backends();
  reporter.detail("connected to " + connection.address().text());
  if (arguments.has("json")) return reporter.print(json_line(status));
  std::string devices;
  for (const v1::BackendStatus& backend : status.devices()) {
    devices += concat("\n          ", backend.name(),
                      backend.problem().empty() ? " runs on " : " cannot run: ", backend.device(),
                      backend.problem());
  }
  for (const char* title = "\ndrivers:  "; const v1::Driver& driver : status.drivers())
    devices += concat(std::exchange(title, ", "), driver.name(), ' ', driver.version());
  reporter.print(concat("oned ", status.version(), status.draining() ? ", shutting down" : "",
                        "\naddress:  ", connection.address().text(), "\npid:      ", status.pid(),
                        "\nbackends: ", join(status.backends()), devices, "\njobs:     ",
                        status.running_jobs(), " running of at most ", status.max_jobs(), ", ",
                        status.queued_jobs(), " queued\nsandbox:  ", status.sandbox(),
                        "\nyou:      ", status.user(), ", ", status.role(), '\n'));
}

void shut_down(const Query& query) {
  const auto& [arguments, locator, reporter] = query;
  std::optional<DaemonLocator::Found> found = locator.find();
  if (!found) return reporter.info("no daemon is running");
  const int pid = found->status.pid();
  reporter.detail(concat("stopping pid ", pid, " at ", found->connection.address().text()));
  const Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));

  std::optional<v1::DaemonStatus> status = found->connection.start_shutdown();
  if (const int jobs = status->running_jobs() + status->queued_jobs(); jobs > 0) {
    reporter.info(concat("waiting for ", jobs, jobs == 1 ? " job" : " jobs"));
  }
  while (status && status->draining()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    status = found->connection.probe();
  }
  found.reset();  // The daemon would wait a moment for our connection.
  pollfd exited = {.fd = process.get(), .events = POLLIN};
  if (process) poll(&exited, 1, kExitPatienceMs);
}

}  // namespace oned
