#pragma once

#include <span>

#include "core/options/commands.h"

namespace oned {

struct Example {
  /// The command's name, or "onecc" or "oned" for those programs themselves.
  std::string_view command;
  std::string_view purpose;
  /// For a shell. Only double quotes may be used.
  std::string_view line;
};

std::span<const Example> all_examples();
std::vector<Example> examples_of(const Command& command);

}  // namespace oned
