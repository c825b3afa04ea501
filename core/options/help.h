#pragma once

#include <string>

#include "core/options/commands.h"

namespace oned {

/// One line, such as "usage: onecc pack -i FILE -o DIR [OPTION...]".
std::string usage_line(const Command& command);

/// What --help prints.
std::string help_text(const Command& command);

}  // namespace oned
