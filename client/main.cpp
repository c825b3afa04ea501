#include <iostream>

#include "client/agenda_run.h"
#include "client/console.h"
#include "client/interrupt.h"
#include "core/base/errno_kind.h"
#include "core/base/standard_streams.h"
#include "core/base/version.h"
#include "core/options/help.h"
#include "core/options/pass_names.h"

namespace oned {
namespace {

void run(const std::string& tool, const Command& command, const Arguments& arguments) {
  if (arguments.has("help")) return print_result(help_text(command));
  if (arguments.has("version")) return print_result(concat(tool, " version ", version(), "\n"));
  if (arguments.has("list")) return print_result(pass_table());

  Console console(arguments.has("verbose"));
  const DaemonLocator locator(arguments.one("server"));
  const Query query = {arguments, locator, console};
  command.find_control("config") != nullptr ? run_agenda(command, query)
                                            : run_query(command, query);
}

/// `one-NAME` is `onecc NAME`.
const Command& command_of_program(const std::filesystem::path& program) {
  const std::string name = program.filename();
  const Command* alias = name.starts_with("one-") ? find_command(name.substr(4)) : nullptr;
  return alias != nullptr && !alias->is_internal ? *alias : commands().front();
}

int report(const std::string& tool, ErrorKind kind, std::string_view message) {
  std::cerr << tool << ": error: " << message << '\n';
  return static_cast<int>(kind);
}

}  // namespace
}  // namespace oned

int main(int argc, char** argv) {
  using namespace oned;
  fail_writes_plainly();
  watch_for_interrupts();
  const Command* command = &command_of_program(argv[0]);
  const std::string tool = command->name.empty() ? "onecc" : command->section();
  try {
    const Arguments arguments =
        parse_flags(command, std::vector<std::string>(argv + 1, argv + argc));
    run(tool, *command, arguments);
    return 0;
  } catch (const ForeignFailure& error) {
    return report(tool, error.kind(), error.what());
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUsage) std::cerr << usage_line(*command) << '\n';
    return report(tool, error.kind(), error.what());
  } catch (const std::system_error& error) {
    return report(tool, kind_of_errno(error.code().value()), error.what());
  } catch (const std::exception& error) {
    return report(tool, ErrorKind::kBadInput, error.what());
  }
}
