#include "client/scoring_script.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "client/interrupt.h"
#include "client/steps.h"
#include "core/base/error.h"

namespace oned {
namespace {

/// With no shell in between, and with the signals that this program has set aside.
void run_program(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  sigset_t none, pipe;
  sigemptyset(&none);
  sigemptyset(&pipe);
  sigaddset(&pipe, SIGPIPE);
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  posix_spawnattr_setsigmask(&settings, &none);
  posix_spawnattr_setsigdefault(&settings, &pipe);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, arguments[0], nullptr, &settings, arguments.data(), environ);
  posix_spawnattr_destroy(&settings);
  require(error == 0, "cannot run ", words[0], ": ", std::generic_category().message(error),
          "; a script starts with a line such as #!/usr/bin/env python3");

  int status = 0;
  if (waitpid(child, &status, 0) < 0) fail_with_errno("cannot wait for " + words[0]);
  require(WIFEXITED(status), words[0], " was ended by signal ", WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) {
    fail_as(ErrorKind::kCheckFailed, words[0], " exited with status ", WEXITSTATUS(status));
  }
}

}  // namespace

void run_with_script(Invocation eval, const DaemonLocator& locator, bool verbose) {
  Arguments& arguments = eval.arguments;
  for (const char* name : {"top_k", "scored_outputs", "box_format", "box_units", "class_offset",
                           "min_score", "json"}) {
    if (arguments.has(name))
      fail_as(ErrorKind::kUsage, "--", name, " does not apply to a --script");
  }
  const std::string script = user_path(arguments.one("script"));
  if (access(script.c_str(), X_OK) != 0) fail_with_errno("cannot run " + script);

  const StagingPath temporary(std::filesystem::temp_directory_path());
  if (!arguments.has("output_dir")) {
    create_directory(temporary.path());
    permissions(temporary.path(), std::filesystem::perms::owner_all);
    arguments.set(*eval.command->find_option("output_dir"), temporary.path());
  }
  std::vector<std::string> words = {script, user_path(arguments.one("output_dir"))};
  if (arguments.has("labels")) words.push_back(user_path(arguments.one("labels")));
  arguments.erase("labels");
  run_on_daemon(eval, locator, verbose);
  run_program(std::move(words));
}

}  // namespace oned
