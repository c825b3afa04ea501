#include "client/scoring_script.h"

#include <unistd.h>

#include "client/interrupt.h"
#include "client/steps.h"
#include "core/base/child_process.h"
#include "core/base/error.h"

namespace oned {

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
  ChildProcess scorer({std::move(words), environment_of_this_process()});
  const InterruptedWithUs companion(scorer.pid());
  try {
    scorer.wait_for_success(script);
  } catch (const Error& error) {
    fail_as(ErrorKind::kCheckFailed, error.what());
  }
}

}  // namespace oned
