#include <iostream>

#include "client/console.h"
#include "client/environment.h"
#include "client/interrupt.h"
#include "client/queries.h"
#include "client/scoring_script.h"
#include "client/steps.h"
#include "core/base/error.h"
#include "core/base/version.h"
#include "core/options/help.h"
#include "core/options/pass_names.h"

namespace oned {
namespace {

void run(const Command& command, const Arguments& arguments) {
  if (arguments.has("help")) return print_result(help_text(command));
  if (arguments.has("version")) return print_result(concat("onecc version ", version(), "\n"));
  if (arguments.has("list")) return print_result(pass_table());

  const bool verbose = arguments.has("verbose");
  Console console(verbose);
  const DaemonLocator locator(arguments.one("server"));
  if (!command.is_step && !command.name.empty())
    return run_query(command, {arguments, locator, console});

  Agenda agenda = make_agenda(command, arguments);
  for (Invocation& step : agenda.steps) {
    add_environment(step);
    for (const Option& control : command.controls) {
      if (control.name.ends_with("_cache") && arguments.has(control.name))
        step.arguments.switch_on(control);
    }
  }
  for (const std::string& warning : agenda.warnings) console.warn(warning);
  for (const Invocation& step : agenda.steps) {
    const bool is_verbose = verbose || step.arguments.has("verbose");
    if (step.arguments.has("hold")) exit_when_input_ends();
    if (step.arguments.has("script")) {
      run_with_script(step, locator, is_verbose);
    } else {
      run_on_daemon(step, locator, is_verbose);
    }
  }
}

/// `one-NAME` is `onecc NAME`.
const Command& command_of_program(const std::filesystem::path& program) {
  const std::string name = program.filename();
  const Command* alias = name.starts_with("one-") ? find_command(name.substr(4)) : nullptr;
  return alias != nullptr ? *alias : commands().front();
}

int report(const Command& command, ErrorKind kind, std::string_view message) {
  if (kind == ErrorKind::kUsage) std::cerr << usage_line(command) << '\n';
  std::cerr << "onecc: error: " << message << '\n';
  return static_cast<int>(kind);
}

}  // namespace
}  // namespace oned

int main(int argc, char** argv) {
  using namespace oned;
  watch_for_interrupts();
  const Command* command = &command_of_program(argv[0]);
  try {
    const Arguments arguments =
        parse_flags(command, std::vector<std::string>(argv + 1, argv + argc));
    run(*command, arguments);
    return 0;
  } catch (const Error& error) {
    return report(*command, error.kind(), error.what());
  } catch (const std::exception& error) {
    return report(*command, ErrorKind::kBadInput, error.what());
  }
}
