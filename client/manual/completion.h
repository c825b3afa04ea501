#pragma once

// What both shells' completion takes from the table.

#include "core/options/commands.h"

namespace oned {

/// What may follow a flag, or stand for a positional option.
struct Candidates {
  enum Kind { kNothing, kWords, kFiles, kFolders };

  Kind kind = kNothing;
  std::vector<std::string_view> words;
};

Candidates candidates_for(const Option& option);

/// Its options, and then its controls.
std::vector<Option> all_options(const Command& command);
/// "-o" if it has a letter, and "--output_path".
std::vector<std::string> flags_of(const Option& option);

}  // namespace oned
