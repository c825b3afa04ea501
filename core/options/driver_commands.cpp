#include "core/options/driver_calls.h"
#include "core/options/table_rows.h"

namespace oned::rows {

using enum OptionKind;

Command with_drivers(std::string_view suffix, Command command) {
  command.driver_suffix = suffix;
  if (suffix != "infer") {
    command.controls.push_back(
        valued(kText, "target", 'T', "NAME", "the device that a vendor's driver is to work for"));
    return command;
  }
  command.controls.push_back(
      valued(kText, "driver", 'd', "NAME", "run this vendor's driver, with the words after --"));
  command.controls.push_back(valued(kText, "post_process", '\0', "'SCRIPT ARGS'",
                                    "then run this Python script on this machine"));
  return command;
}

Command driver_command() {
  std::vector<Option> options = {
      required(valued(kText, "name", '\0', "NAME", "a driver that the daemon has")),
      valued(kText, "words", '\0', "WORDS", "its arguments, each ended by a NUL"),
      toggle("is_cached", "its manifest lets the step cache answer"),
      valued(kInputPaths, "input", '\0', "PATH", "what the words name to read, in their order")};
  for (const std::string_view name : kDriverFiles)
    options.push_back(valued(kOutputFile, name, '\0', "FILE", "a file that the words name"));
  for (const std::string_view name : kDriverFolders)
    options.push_back(valued(kOutputFolder, name, '\0', "DIR", "a folder that the words name"));
  Command command = step("driver", "onecc driver", "run a vendor's driver", std::move(options));
  command.is_internal = true;
  return command;
}

}  // namespace oned::rows
