#include "core/options/invocation.h"

#include <cstdlib>

#include "core/options/cfg_agenda.h"
#include "core/options/driver_calls.h"
#include "core/options/optimization_groups.h"
#include "core/options/step_reader.h"
#include "core/options/workflow.h"

namespace oned {
namespace {

Agenda agenda_of_onecc(const Command& command, const Arguments& arguments) {
  for (const char* other : {"workflow", "target"}) {
    if (arguments.has("backend") && arguments.has(other))
      fail_as(ErrorKind::kUsage, "--backend does not go with --", other);
  }
  if (arguments.has("config")) {
    Agenda agenda = read_cfg_agenda(user_path(arguments.one("config")), command, arguments);
    if (arguments.has("workflow")) agenda.warnings.emplace_back("-W has no effect beside -C");
    return agenda;
  }
  if (!arguments.has("workflow")) {
    fail_as(ErrorKind::kUsage, command.name.empty()
                                   ? "give a command, a cfg file with -C, or workflows with -W"
                                   : "give a cfg file with -C");
  }
  Agenda agenda = read_workflows(user_path(arguments.one("workflow")));
  if (arguments.has("optimization_group")) agenda.warnings.emplace_back("-O has no effect with -W");
  if (arguments.has("target")) agenda.warnings.emplace_back("-T has no effect with -W");
  return agenda;
}

}  // namespace

Agenda make_agenda(const Command& command, const Arguments& arguments) {
  const std::vector<std::string> groups = arguments.all("optimization_group");
  for (const std::string& group : groups) find_optimization_group(group);
  if (!command.is_step) return agenda_of_onecc(command, arguments);
  if (arguments.has("workflow")) fail_as(ErrorKind::kUsage, "-W does not go with a command");
  if (arguments.has("config"))
    return read_cfg_agenda(user_path(arguments.one("config")), command, arguments);

  if (arguments.has("section")) fail_as(ErrorKind::kUsage, "--section needs a cfg file, with -C");
  Faults faults("");
  StepReader reader(faults, nullptr);
  reader.context.groups = groups;
  reader.add(command, {}, arguments);
  faults.throw_if_any();
  return {std::move(reader.steps)};
}

Invocation own_step_of(const Invocation& call) {
  Arguments arguments = with_own_flags(*call.command, call.arguments);
  arguments.erase("driver");
  Faults faults("");
  StepReader reader(faults, nullptr);
  reader.context.environment = call.environment;
  reader.add_own(*call.command, {}, std::move(arguments));
  faults.throw_if_any();
  return std::move(reader.steps.front());
}

std::filesystem::path Invocation::input_path(const std::string& written) const {
  const bool is_relative = !written.starts_with('/') && !written.starts_with("~/");
  return user_path(is_relative && arguments.has("work_path")
                       ? concat(arguments.one("work_path"), '/', written)
                       : written);
}

std::string Invocation::output_path(const Option& option) const {
  if (arguments.has(option.name)) return arguments.one(option.name);
  if (option.is_for_debugging) return arguments.one("output_path") + ".debug";
  return option.name == "work_path" ? "." : "";
}

std::filesystem::path user_path(const std::string& written) {
  require(!written.empty(), "a path is empty");
  const char* home = std::getenv("HOME");
  const bool at_home = home != nullptr && (written == "~" || written.starts_with("~/"));
  std::error_code error;
  const auto whole = std::filesystem::absolute(at_home ? home + written.substr(1) : written, error);
  require(!error, "cannot find the current folder, where ", written, " starts: ", error.message());
  std::filesystem::path path;
  // ".." stays, since it may follow a symbolic link.
  for (const auto& part : whole) {
    if (!part.empty() && part != ".") path /= part;
  }
  return path;
}

}  // namespace oned
