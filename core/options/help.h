#pragma once

#include <string>

#include "core/options/commands.h"

namespace oned {

/// One line, such as "usage: onecc pack -i FILE -o DIR [OPTION...]".
std::string usage_line(const Command& command);

/// What --help prints.
std::string help_text(const Command& command);

// The parts that man pages share with it.

struct CommandGroup {
  std::string_view title;
  std::vector<const Command*> commands;
};

/// Those for newcomers come first.
std::vector<CommandGroup> grouped_subcommands(const Command& command);
/// What follows the command's name in its usage line, with a blank ahead.
std::string synopsis(const Command& command);
/// Such as "-o, --output_path FILE".
std::string option_term(const Option& option);
/// Its help, choices and default.
std::string option_description(const Option& option);

}  // namespace oned
