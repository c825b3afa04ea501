#pragma once

#include <string>
#include <vector>

#include "core/options/commands.h"

namespace oned {

/// `onecc` or `oned`, as users meet it.
struct Manual {
  struct Name {
    /// Such as "one-import-tf".
    std::string program;
    const Command* command;
  };

  /// The program itself comes first.
  std::vector<const Command*> commands;
  /// Likewise, and then its aliases.
  std::vector<Name> names;

  const std::string& program() const { return names.front().program; }
};

/// The name of a command's own page, such as "onecc-import-tf".
std::string page_name(const Command& command);
/// 8 for the daemon, else 1.
int page_section(const Command& command);
/// In roff. `name` is page_name(), or an alias.
std::string man_page(const Manual& manual, const Command& command, const std::string& name);

std::string bash_completion(const Manual& manual);
std::string zsh_completion(const Manual& manual);

}  // namespace oned
