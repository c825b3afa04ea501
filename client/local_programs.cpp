#include "client/local_programs.h"

#include <iostream>

#include "client/driver_search.h"
#include "client/interrupt.h"
#include "core/base/error.h"
#include "core/options/driver_calls.h"

namespace oned {

Environment environment_for(const Invocation& step) {
  Environment all = step.environment;
  all.merge(environment_of_this_process());
  return all;
}

void run_here(std::vector<std::string> words, const Environment& environment) {
  const std::string name = std::filesystem::path(words[0]).filename();
  ChildProcess child({.words = std::move(words),
                      .environment = environment,
                      .on_error_line = [&](std::string_view line) {
                        std::cerr << concat(name, ": ", line, '\n');
                      }});
  const InterruptedWithUs companion(child.pid());
  child.wait_for_success(name);
}

std::vector<std::string> post_process_of(const Invocation& step) {
  std::vector<std::string> words = split_words(step.arguments.one("post_process"));
  if (words.empty()) return {};
  const auto python = find_in_path("python3", environment_for(step));
  if (!python)
    fail_as(ErrorKind::kBadConfig, "--post_process needs python3, and the PATH has none");
  words.insert(words.begin(), *python);
  return words;
}

}  // namespace oned
