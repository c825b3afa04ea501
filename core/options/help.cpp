#include "core/options/help.h"

#include <algorithm>
#include <sstream>

#include "core/base/text.h"
#include "core/options/examples.h"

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

struct Heading {
  std::string_view title;
  /// Names of commands, with blanks.
  std::string_view members;
};

constexpr Heading kHeadings[] = {
    {"getting started", "compile init doctor"},
    {"compiling, step by step",
     "import resize optimize quantize pack export partition codegen create-quant-dataset build"},
    {"running and measuring", "infer profile eval compare inspect check bench exec_time"},
    {"queued jobs", "submit wait jobs logs cancel gc"},
    {"the daemon", "status shutdown model login logout token workers drain"},
};

}  // namespace

std::vector<CommandGroup> grouped_subcommands(const Command& command) {
  std::vector<const Command*> rest = command.subcommands();
  std::vector<CommandGroup> groups;
  for (const Heading& heading : kHeadings) {
    CommandGroup group{heading.title};
    std::istringstream names{std::string(heading.members)};
    for (std::string name; names >> name;) {
      const Command* member = find_command(name);
      if (std::erase(rest, member) > 0) group.commands.push_back(member);
    }
    if (!group.commands.empty()) groups.push_back(std::move(group));
  }
  if (!rest.empty()) groups.push_back({groups.empty() ? "commands" : "other commands", rest});
  return groups;
}

std::string option_term(const Option& option) {
  std::string term = option.spelling();
  if (option.letter != '\0') term = concat("-", option.letter, ", ", term);
  if (!option.positional && !option.placeholder.empty()) term += concat(" ", option.placeholder);
  return term;
}

std::string option_description(const Option& option) {
  std::string help(option.help);
  if (!option.choices.empty()) help += ": " + join(option.choices);
  if (!option.default_value.empty()) help += concat(" (default: ", option.default_value, ")");
  return help;
}

std::string synopsis(const Command& command) {
  std::string line;
  if (!command.subcommands().empty())
    line += command.name.empty() ? " {COMMAND | -C FILE}" : " [COMMAND]";
  for (const Option& option : command.options) {
    if (option.positional) {
      line +=
          option.required ? concat(" ", option.placeholder) : concat(" [", option.placeholder, "]");
    } else if (option.required) {
      line += option.letter != '\0' ? concat(" -", option.letter) : concat(" --", option.name);
      line += concat(" ", option.placeholder);
    }
  }
  return line + " [OPTION...]";
}

std::string usage_line(const Command& command) {
  return concat("usage: ", command.typed, synopsis(command));
}

std::string help_text(const Command& command) {
  std::string text =
      concat(usage_line(command), "\n\n", command.typed, ": ", command.summary, "\n");
  for (const auto& [title, members] : grouped_subcommands(command)) {
    text += concat("\n", title, ":\n");
    for (const Command* child : members)
      text += help_row(child->last_word(), std::string(child->summary));
  }
  text += "\noptions:\n";
  for (const auto* list : {&command.options, &command.controls}) {
    for (const Option& option : *list)
      text += help_row(option_term(option), option_description(option));
  }
  // Last, so that they stay on the screen after a long list.
  const std::vector<Example> examples = examples_of(command);
  if (!examples.empty()) text += "\nexamples:\n";
  for (const Example& example : examples)
    text += concat("  # ", example.purpose, "\n  ", example.line, "\n");
  return text;
}

}  // namespace oned
