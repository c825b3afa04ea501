// An oned whose steps follow a script in their input file, so that tests can make a job hang, crash
// or flood its client. Each line of the script is a verb and its argument.

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "core/base/error.h"
#include "core/base/file.h"
#include "core/options/spelling.h"
#include "core/pipeline/step_host.h"
#include "server/program.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

void print_step(const Step& step, Reporter& reporter) {
  reporter.print(concat("command ", step.command, "\n"));
  for (const auto& [name, value] : step.options.all()) {
    reporter.print(concat("option ", name, " ", value, "\n"));
  }
  for (const auto& [option, files] : step.inputs) {
    for (const InputFile& file : files) {
      const std::string line = concat(option, "|", file.label, "|", file.name, "|");
      if (!is_directory(file.path)) {
        reporter.print(concat(line, file_size(file.path), "\n"));
        continue;
      }
      for (const fs::path& entry : fs::recursive_directory_iterator(file.path)) {
        reporter.print(concat(line, entry.lexically_relative(file.path).string(), "\n"));
      }
    }
  }
}

/// Starts a child that never ends, and reports its pid.
void start_child(Reporter& reporter) {
  const pid_t child = fork();
  if (child == 0) {
    while (true) pause();
  }
  reporter.info(concat("child ", child));
}

void hang(Reporter& reporter, const fs::path& release) {
  reporter.info(concat("worker ", getpid()));
  while (!exists(release)) usleep(5000);
}

/// `what` is "socket", "signal", "exec", or "read", "write" or "chmod" and a path.
bool has_access(const std::string& what) {
  const std::string path = what.substr(what.find(' ') + 1);
  if (what == "socket") return static_cast<bool>(Descriptor(socket(AF_UNIX, SOCK_STREAM, 0)));
  if (what == "signal") return kill(getppid(), 0) == 0;
  if (what == "exec") return std::system("true") == 0;  // NOLINT(bugprone-command-processor)
  if (what.starts_with("chmod")) return chmod(path.c_str(), 0600) == 0;
  return static_cast<bool>(Descriptor(
      open(path.c_str(), what.starts_with("read") ? O_RDONLY : O_WRONLY | O_CREAT, 0600)));
}

void follow_script(const Step& step, Reporter& reporter) {
  const InputFile& script =
      step.inputs.at(step.inputs.contains("model") ? "model" : "input_path")[0];
  if (is_directory(script.path)) return print_step(step, reporter);
  std::ifstream lines(script.path);
  Buffer held;
  for (std::string verb, argument; lines >> verb && verb != "end";) {
    std::getline(lines, argument);
    argument.erase(0, 1);
    if (verb == "copy") {  // The script itself becomes that output.
      create_directories((step.outputs / argument).parent_path());
      copy_file(script.path, step.outputs / argument);
    }
    if (verb == "detail") reporter.detail(argument);
    if (verb == "warn") reporter.warn(argument);
    if (verb == "flood_log") reporter.info(std::string(std::stoul(argument), 'x'));
    if (verb == "flood_output") reporter.print(std::string(std::stoul(argument), 'x'));
    if (verb == "progress") {
      usleep(60'000);  // The worker drops progress that comes faster.
      reporter.progress("working", std::stoi(argument), 100);
    }
    if (verb == "try")
      reporter.info(concat(argument, has_access(argument) ? " works" : " is refused"));
    if (verb == "hold") held = Buffer(std::stoul(argument) << 20);
    if (verb == "die") raise(SIGKILL);
    if (verb == "sleep") usleep(1000 * std::stoi(argument));
    if (verb == "show") print_step(step, reporter);
    if (verb == "alone") reporter.info(concat("alone: ", step.host->wait_to_run_alone()));
    if (verb == "child") start_child(reporter);
    if (verb == "hang") hang(reporter, argument);  // Until that file exists.
    if (verb == "fail") {
      fail_as(static_cast<ErrorKind>(std::stoi(argument)), script.path.string(), " is at fault");
    }
    if (verb == "crash") {
      std::cerr << argument << '\n';
      std::abort();
    }
  }
}

/// A backend behaves as it is named.
std::string device_of(const std::string& backend) {
  require(backend != "absent", "no device");
  if (backend == "crashing") std::abort();
  return backend == "card" ? "a card" : "";
}

}  // namespace
}  // namespace oned

int main(int argc, char** argv) {
  const char* more = std::getenv("SCRIPTED_BACKENDS");
  const std::string backends = oned::concat("scripted,", more != nullptr ? more : "");
  return oned::run_program({argv + 1, argv + argc},
                           {oned::comma_list(backends), oned::follow_script, oned::device_of});
}
