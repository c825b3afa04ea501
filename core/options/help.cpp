#include "core/options/help.h"

#include <algorithm>
#include <sstream>

#include "core/base/text.h"

namespace oned {
namespace {

constexpr size_t kHelpColumn = 34;
constexpr size_t kLineWidth = 100;

/// `term`, with `help` wrapped in a column beside it.
std::string help_row(std::string_view term, const std::string& help) {
  std::string text;
  std::string line = concat("  ", term, " ");
  bool line_is_full = line.size() >= kHelpColumn;
  std::istringstream words(help);
  for (std::string word; words >> word; line_is_full = false) {
    if (line_is_full || line.size() + word.size() >= kLineWidth) {
      text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
      line.clear();
    }
    line.resize(std::max(line.size() + 1, kHelpColumn), ' ');
    line += word;
  }
  return text + line + "\n";
}

std::string option_row(const Option& option) {
  std::string term = option.spelling();
  if (option.letter != '\0') term = concat("-", option.letter, ", ", term);
  if (!option.positional && !option.placeholder.empty()) term += concat(" ", option.placeholder);
  std::string help(option.help);
  if (!option.choices.empty()) help += ": " + join(option.choices);
  if (!option.default_value.empty()) help += concat(" (default: ", option.default_value, ")");
  return help_row(term, help);
}

}  // namespace

std::string usage_line(const Command& command) {
  std::string line = concat("usage: ", command.typed);
  if (!command.is_step && !command.subcommands().empty()) line += " {COMMAND | -C FILE}";
  for (const Option& option : command.options) {
    if (!option.required) continue;
    if (!option.positional) {
      line += option.letter != '\0' ? concat(" -", option.letter) : concat(" --", option.name);
    }
    line += concat(" ", option.placeholder);
  }
  return line + " [OPTION...]";
}

std::string help_text(const Command& command) {
  std::string text =
      concat(usage_line(command), "\n\n", command.typed, ": ", command.summary, "\n");
  std::string subcommands;
  for (const Command* child : command.subcommands()) {
    subcommands += help_row(child->last_word(), std::string(child->summary));
  }
  if (!subcommands.empty()) text += "\ncommands:\n" + subcommands;
  text += "\noptions:\n";
  for (const auto* list : {&command.options, &command.controls}) {
    for (const Option& option : *list) {
      text += option_row(option);
    }
  }
  return text;
}

}  // namespace oned
