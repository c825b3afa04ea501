#include "client/daemon_commands.h"

#include <google/protobuf/util/json_util.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

#include "core/base/error.h"

namespace oned {
namespace {

/// From its last answer to its exit. Bounded, since in a container its pid is not ours to watch.
constexpr int kExitPatienceMs = 2000;

std::string to_json(const v1::DaemonStatus& status) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string json;
  require(MessageToJsonString(status, &json, options).ok(), "cannot write the status as JSON");
  return json + "\n";
}

}  // namespace

void show_status(const DaemonLocator& locator, bool as_json, Reporter& reporter) {
  Connection connection = locator.find_or_start().connection;
  const v1::DaemonStatus status = connection.status_with_backends();
  reporter.detail("connected to " + connection.address().text());
  if (as_json) return reporter.print(to_json(status));
  std::string devices;
  for (const v1::BackendStatus& backend : status.devices()) {
    devices += concat("\n          ", backend.name(),
                      backend.problem().empty() ? " runs on " : " cannot run: ", backend.device(),
                      backend.problem());
  }
  reporter.print(concat("oned ", status.version(), status.draining() ? ", shutting down" : "",
                        "\naddress:  ", connection.address().text(), "\npid:      ", status.pid(),
                        "\nbackends: ", join(status.backends()), devices,
                        "\njobs:     ", status.running_jobs(), " running of at most ",
                        status.max_jobs(), ", ", status.queued_jobs(), " queued\n"));
}

void shut_down(const DaemonLocator& locator, Reporter& reporter) {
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
