#include "core/base/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "core/base/error.h"

namespace oned {
namespace {

constexpr size_t kMaxLineBytes = 16 << 10;
/// A pipe holds no more, so what comes after these is from a process that it has left behind.
constexpr int kLastReads = 64;

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

/// Returns the end to write to.
Descriptor open_pipe(Descriptor& reading_end) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail_with_errno("cannot make a pipe");
  reading_end = Descriptor(ends[0]);
  return Descriptor(ends[1]);
}

}  // namespace

Environment environment_of_this_process() {
  Environment all;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view entry = *variable;
    const size_t equals = entry.find('=');
    if (equals != std::string_view::npos)
      all.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return all;
}

ChildProcess::ChildProcess(Settings settings) : settings_(std::move(settings)) {
  const Descriptor output = settings_.on_output ? open_pipe(output_) : Descriptor();
  const Descriptor errors = settings_.on_error_line ? open_pipe(errors_) : Descriptor();
  std::vector<std::string> variables;
  variables.reserve(settings_.environment.size());
  for (const auto& [key, value] : settings_.environment)
    variables.push_back(concat(key, '=', value));

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (output) posix_spawn_file_actions_adddup2(&files, output.get(), STDOUT_FILENO);
  if (errors) posix_spawn_file_actions_adddup2(&files, errors.get(), STDERR_FILENO);
  if (!settings_.folder.empty())
    posix_spawn_file_actions_addchdir_np(&files, settings_.folder.c_str());

  // It gets back the signals that our programs set aside.
  sigset_t none, pipe;
  sigemptyset(&none);
  sigemptyset(&pipe);
  sigaddset(&pipe, SIGPIPE);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &pipe);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int error = posix_spawn(&pid_, settings_.words[0].c_str(), &files, &attributes,
                                pointers_to(settings_.words).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  require(error == 0, "cannot run ", settings_.words[0], ": ",
          std::generic_category().message(error),
          error == ENOEXEC || error == ENOENT
              ? "; a script starts with a line such as #!/usr/bin/env python3, which ends in LF"
              : "");
}

bool ChildProcess::relay(int milliseconds) {
  pollfd streams[] = {{output_.get(), POLLIN}, {errors_.get(), POLLIN}};
  if (poll(streams, std::size(streams), milliseconds) <= 0) return false;
  for (const pollfd& stream : streams) {
    if (stream.revents == 0) continue;
    const bool is_output = &stream == streams;
    char buffer[1 << 16];
    const ssize_t size = read(stream.fd, buffer, sizeof buffer);
    if (size <= 0) {
      (is_output ? output_ : errors_) = Descriptor();
    } else if (is_output) {
      settings_.on_output(std::string_view(buffer, size));
    } else {
      relay_lines(std::string_view(buffer, size));
    }
  }
  return true;
}

void ChildProcess::relay_lines(std::string_view text) {
  for (const char letter : text) {
    if (letter != '\n') unended_line_ += letter;
    if (letter == '\n' || unended_line_.size() == kMaxLineBytes)
      settings_.on_error_line(std::exchange(unended_line_, {}));
  }
}

void ChildProcess::wait_for_success(const std::string& name) {
  int status = 0;
  // A licence server that it starts may keep the pipes open for good.
  for (pid_t ended = 0; ended == 0;) {
    if (output_ || errors_) relay(100);
    ended = waitpid(pid_, &status, output_ || errors_ ? WNOHANG : 0);
    if (ended < 0) fail_with_errno("cannot wait for " + name);
  }
  for (int i = 0; i < kLastReads && relay(0); ++i) continue;
  if (!unended_line_.empty()) relay_lines("\n");

  if (WIFSIGNALED(status)) {
    fail_as(static_cast<ErrorKind>(128 + WTERMSIG(status)), name, " was ended by signal ",
            WTERMSIG(status), " (", strsignal(WTERMSIG(status)), ")");
  }
  if (const int code = WEXITSTATUS(status))
    fail_as(static_cast<ErrorKind>(code), name, " exited with status ", code);
}

}  // namespace oned
