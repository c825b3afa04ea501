#include "server/workers.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "proto/oned/v1/worker.pb.h"
#include "server/log.h"
#include "server/worker_main.h"

namespace oned {
namespace {

constexpr char kStderrFile[] = "stderr";
constexpr size_t kStderrTailBytes = 4096;

pid_t spawn(const std::filesystem::path& program, const std::filesystem::path& folder, int socket) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kWorkerSocket);
  posix_spawn_file_actions_addclosefrom_np(&files, kWorkerSocket + 1);
  posix_spawn_file_actions_addchdir_np(&files, folder.c_str());
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, kStderrFile, O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::vector<std::string> words = {"oned", kWorkerFlag};
  for (const Limit* limit : limits::all()) words.push_back(std::to_string(limit->setting()));
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, program.c_str(), &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    fail_as(ErrorKind::kUnavailable,
            "cannot start a worker: ", std::generic_category().message(error));
  }
  return pid;
}

/// None once it has ended.
std::vector<pid_t> threads_of(pid_t process) {
  std::vector<pid_t> threads;
  std::error_code has_ended;
  for (std::filesystem::directory_iterator thread(concat("/proc/", process, "/task"), has_ended),
       end;
       thread != end; thread.increment(has_ended))
    threads.push_back(std::stoi(thread->path().filename()));
  return threads;
}

std::vector<pid_t> with_descendants(pid_t process) {
  std::vector<pid_t> all = {process};
  for (size_t i = 0; i < all.size(); ++i) {
    for (const pid_t thread : threads_of(all[i])) {
      std::ifstream children(concat("/proc/", all[i], "/task/", thread, "/children"));
      for (pid_t child = 0; children >> child;) all.push_back(child);
    }
  }
  return all;
}

}  // namespace

Worker::Worker(const std::filesystem::path& program, const std::filesystem::path& scratch)
    : folder_(scratch) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    fail_with_errno("cannot start a worker");
  }
  socket_ = MessageSocket(Descriptor(ends[0]));
  const Descriptor theirs(ends[1]);
  pid_ = spawn(program, folder(), theirs.get());
}

uint64_t Worker::resident_bytes() const {
  uint64_t bytes = 0;
  for (const pid_t process : with_descendants(pid_)) {
    uint64_t pages = 0, resident = 0, of_files = 0;
    std::ifstream(concat("/proc/", process, "/statm")) >> pages >> resident >> of_files;
    bytes += (resident - of_files) * sysconf(_SC_PAGESIZE);
  }
  return bytes;
}

void Worker::yield_to_others() const {
  const sched_param none{};
  for (const pid_t process : with_descendants(pid_)) {
    for (const pid_t thread : threads_of(process)) sched_setscheduler(thread, SCHED_IDLE, &none);
  }
}

void Worker::end() {
  if (std::exchange(ended_, true)) return;
  kill(-pid_, SIGKILL);
  while (waitpid(pid_, &wait_status_, 0) < 0 && errno == EINTR) {
  }
}

Error Worker::obituary() {
  end();
  ErrorKind kind = ErrorKind::kBadInput;
  std::string text;
  if (WIFSIGNALED(wait_status_)) {
    const int signal = WTERMSIG(wait_status_);
    if (signal == SIGKILL || signal == SIGTERM) kind = ErrorKind::kUnavailable;
    const char* name = sigabbrev_np(signal);
    text = concat("its worker was killed by signal ", signal,
                  name == nullptr ? "" : concat(" (SIG", name, ")"));
  } else {
    text = concat("its worker exited with status ", WEXITSTATUS(wait_status_));
  }
  const Bytes written = map_file(folder() / kStderrFile);
  std::string_view tail = written.text();
  if (tail.ends_with('\n')) tail.remove_suffix(1);
  if (tail.empty()) return {kind, text};
  tail.remove_prefix(tail.size() - std::min(tail.size(), kStderrTailBytes));
  return {kind, concat(text, " and wrote to standard error:\n", tail)};
}

WorkerPool::WorkerPool(std::filesystem::path program, std::filesystem::path scratch,
                       const Sandbox* sandbox)
    : program_(std::move(program)), scratch_(std::move(scratch)), sandbox_(sandbox) {
  replenish();
}

void WorkerPool::confine(v1::Assignment& assignment, bool has_devices) const {
  if (sandbox_ == nullptr) return;
  v1::Confinement& confinement = *assignment.mutable_confinement();
  confinement.set_has_devices(has_devices);
  if (!assignment.served_folder().empty()) confinement.add_readable(assignment.served_folder());
  for (const std::string& path : sandbox_->readable) confinement.add_readable(path);
  if (assignment.has_driver()) {
    const v1::InstalledDriver& driver = assignment.driver();
    confinement.set_is_for_vendor(true);
    confinement.set_has_network(driver.has_network());
    confinement.add_readable(driver.program());
    confinement.mutable_readable()->MergeFrom(driver.sdk_paths());
    *confinement.mutable_writable() = driver.devices();
  }
  if (!has_devices) return;
  for (const std::string& path : sandbox_->writable) confinement.add_writable(path);
}

std::unique_ptr<Worker> WorkerPool::take() {
  std::unique_lock lock(mutex_);
  std::unique_ptr<Worker> worker = std::move(spare_);
  lock.unlock();
  const bool is_alive = worker && !worker->socket().is_readable({});
  return is_alive ? std::move(worker) : spawn();
}

void WorkerPool::replenish() {
  const std::lock_guard lock(mutex_);
  try {
    if (!spare_) spare_ = spawn();
  } catch (const Error& error) {
    log(Severity::kWarning, error.what());  // The next job tries again, and tells its user.
  }
}

}  // namespace oned
