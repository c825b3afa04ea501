#include "client/interrupt.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <random>
#include <set>
#include <thread>

#include "core/base/text.h"

namespace oned {
namespace {

struct Staged {
  std::mutex mutex;
  std::set<std::filesystem::path> paths;
  pid_t child = 0;
};

/// Never destroyed, since a signal may come while the process exits.
Staged& staged() {
  static auto* const instance = new Staged;
  return *instance;
}

void discard(const std::filesystem::path& path) {
  std::error_code nothing_to_be_done;
  remove_all(path, nothing_to_be_done);
}

void end_on_signal(sigset_t signals) {
  int signal = 0;
  sigwait(&signals, &signal);
  const auto lock = defer_interrupts();
  if (staged().child != 0) kill(staged().child, signal);
  for (const std::filesystem::path& path : staged().paths) discard(path);
  if (isatty(STDERR_FILENO) != 0) std::fputs("\n", stderr);  // Leaves the progress bar's line.
  // Dying of the signal, unlike exiting, also stops the shell script that runs us.
  std::signal(signal, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(signal);
}

}  // namespace

void watch_for_interrupts() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // It is ignored under nohup.
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::thread(end_on_signal, signals).detach();
}

void exit_when_input_ends() {
  std::thread([] {
    for (char byte = 0; read(STDIN_FILENO, &byte, 1) > 0;) continue;
    _exit(EXIT_SUCCESS);
  }).detach();
}

std::unique_lock<std::mutex> defer_interrupts() { return std::unique_lock(staged().mutex); }

InterruptedWithUs::InterruptedWithUs(pid_t child) {
  const auto lock = defer_interrupts();
  staged().child = child;
}

InterruptedWithUs::~InterruptedWithUs() {
  const auto lock = defer_interrupts();
  staged().child = 0;
}

StagingPath::StagingPath(const std::filesystem::path& folder) {
  std::random_device random;
  path_ = folder / concat(".onecc-", std::hex, random(), random(), ".tmp");
  const auto lock = defer_interrupts();
  staged().paths.insert(path_);
}

StagingPath::~StagingPath() {
  const auto lock = defer_interrupts();
  discard(path_);
  staged().paths.erase(path_);
}

}  // namespace oned
