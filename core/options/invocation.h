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
  /// What the cfg file's [Environment] has.
  std::map<std::string, std::string> environment;

  /// If so, its arguments are the "driver" and its words. With a "backend" too, those may as well
  /// be the step's own flags. The "origin" starts a message with the cfg's file and line.
  bool calls_driver() const { return arguments.has("driver"); }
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

/// The steps that a command line asks for. For `onecc` itself, these are the ones of its cfg file
/// or its workflows; for a step, that step, with the options that it lacks taken from its cfg file.
/// A cfg file's faults are thrown together, each with its line.
Agenda make_agenda(const Command& command, const Arguments& arguments);

/// What a call to a driver with a "backend" is, if there is no such driver.
Invocation own_step_of(const Invocation& call);

/// The absolute form of a path that the user wrote, where a leading `~` is their home.
std::filesystem::path user_path(const std::string& written);

}  // namespace oned
