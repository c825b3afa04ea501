#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/options/commands.h"
#include "core/options/flags.h"

namespace oned {

/// A step that is ready to run: its arguments are checked, and none that it needs is missing.
struct Invocation {
  const Command* command = nullptr;
  Arguments arguments;
  /// The runtime's settings, such as EXECUTOR, by key.
  std::map<std::string, std::string> environment;

  /// The absolute form of an input's path, which starts at --work_path if the command has that.
  std::filesystem::path input_path(const std::string& written) const;
  /// As written, or the default place. Empty if the step is not to write it.
  std::string output_path(const Option& option) const;
};

struct Agenda {
  /// In the order in which they run.
  std::vector<Invocation> steps;
  std::vector<std::string> warnings;
};

/// The steps that a command line asks for. For `onecc` itself, these are the ones that its cfg file
/// switches on; for a step, that step, with the options that it lacks taken from its cfg file.
/// A cfg file's faults are thrown together, each with its line.
Agenda make_agenda(const Command& command, const Arguments& arguments);

/// The absolute form of a path that the user wrote, where a leading `~` is their home.
std::filesystem::path user_path(const std::string& written);

}  // namespace oned
