#include "client/daemon_locator.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "core/base/error.h"
#include "core/base/version.h"

namespace oned {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr char kIdleSeconds[] = "600";
/// Longer than a draining daemon's grace period.
constexpr auto kStartPatience = 45s;

template <class Condition>
void wait_for(const std::string& what, const Condition& is_done) {
  const auto deadline = std::chrono::steady_clock::now() + kStartPatience;
  while (!is_done()) {
    if (std::chrono::steady_clock::now() > deadline) {
      fail_as(ErrorKind::kUnavailable, "gave up waiting for ", what, " after ",
              kStartPatience.count(), " seconds");
    }
    std::this_thread::sleep_for(5ms);
  }
}

/// Makes the clients that find no daemon take turns, so that only the first starts one.
Descriptor take_start_lock(const fs::path& state_dir) {
  const fs::path path = state_dir / "start.lock";
  Descriptor lock(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock) fail_with_errno("cannot write " + path.string());
  wait_for("another onecc to start the daemon",
           [&] { return flock(lock.get(), LOCK_EX | LOCK_NB) == 0; });
  return lock;
}

fs::path daemon_program() { return program_path().replace_filename("oned"); }

/// The daemon keeps nothing of ours that would outlive us: no terminal, pipe, folder or blocked
/// signal.
pid_t spawn_daemon(const fs::path& state_dir, const Descriptor& log) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, log.get(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&files, "/");

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  const fs::path program = daemon_program();
  const char* arguments[] = {program.c_str(),  "--state_dir", state_dir.c_str(),
                             "--idle_seconds", kIdleSeconds,  nullptr};
  pid_t pid = 0;
  const int error = posix_spawn(&pid, program.c_str(), &files, &attributes,
                                const_cast<char**>(arguments), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  require(error == 0, "cannot run ", program.string(), ": ",
          std::generic_category().message(error));
  return pid;
}

std::string read_log(const Descriptor& log) {
  std::string text(4096, '\0');
  text.resize(std::max<ssize_t>(0, pread(log.get(), text.data(), text.size(), 0)));
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

DaemonLocator::Found compatible(DaemonLocator::Found found) {
  if (found.status.protocol() != v1::PROTOCOL_CURRENT) {
    fail_as(ErrorKind::kUnavailable, "onecc ", version(), " (protocol ", v1::PROTOCOL_CURRENT,
            ") cannot work with oned ", found.status.version(), " (protocol ",
            found.status.protocol(), ") at ", found.connection.address().text(),
            "; use the same version of both. `onecc shutdown` stops that daemon");
  }
  return found;
}

}  // namespace

const std::optional<Address>& DaemonLocator::other_address() const {
  if (!other_address_) {
    const std::optional<Address> named = named_address(server_);
    other_address_.emplace(named ? named : system_address());
  }
  return *other_address_;
}

std::optional<DaemonLocator::Found> DaemonLocator::find() const {
  const std::optional<Address>& other = other_address();
  Connection connection(other ? *other : default_address(default_state_dir()));
  std::optional<v1::DaemonStatus> status = other ? connection.status() : connection.probe();
  if (!status) return std::nullopt;
  return Found{std::move(connection), std::move(*status)};
}

DaemonLocator::Found DaemonLocator::find_for_work() const {
  Found found = find_or_start();
  if (other_address() || !found.status.draining()) return found;
  wait_for("the daemon to shut down", [&] {
    const std::optional<v1::DaemonStatus> status = found.connection.probe();
    return !status || !status->draining();
  });
  return find_or_start();
}

DaemonLocator::Found DaemonLocator::find_or_start() const {
  if (std::optional<Found> found = find()) return compatible(std::move(*found));
  try {
    return compatible(start_own());
  } catch (const Error& error) {
    fail_as(ErrorKind::kUnavailable, "cannot start the daemon: ", error.what());
  }
}

DaemonLocator::Found DaemonLocator::start_own() const {
  require(exists(daemon_program()), "there is no ", daemon_program().string(),
          ". Install the package oned, or name a daemon with --server, ONED_ADDRESS or "
          "`onecc login`");
  const fs::path state_dir = default_state_dir();
  create_private_folder(state_dir);
  const Descriptor lock = take_start_lock(state_dir);
  std::optional<Found> found = find();
  if (found) return std::move(*found);

  // Keeps the last daemon's log, which may say why it has gone.
  const fs::path log_path = state_dir / "oned.log";
  if (exists(log_path)) rename(log_path, state_dir / "oned.log.old");
  const Descriptor log(open(log_path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!log) fail_with_errno("cannot write " + log_path.string());

  const pid_t pid = spawn_daemon(state_dir, log);
  wait_for("it to listen", [&] {
    const bool has_exited = waitpid(pid, nullptr, WNOHANG) != 0;
    found = find();
    require(found || !has_exited, "it exited at once, and wrote:\n", read_log(log));
    return found.has_value();
  });
  return std::move(*found);
}

}  // namespace oned
