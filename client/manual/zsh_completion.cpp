#include "client/manual/completion.h"
#include "client/manual/manual.h"
#include "core/base/text.h"
#include "core/options/shell_quoting.h"

namespace oned {
namespace {

/// For a part of one of _arguments' specifications.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (std::string_view("\\[]:").find(letter) != std::string_view::npos) result += '\\';
    result += letter;
  }
  return result;
}

std::string function_of(const Command& command) { return "__" + page_name(command); }

std::string value_part(const Option& option) {
  const Candidates candidates = candidates_for(option);
  const std::string actions[] = {" ", concat('(', join(candidates.words, " "), ')'), "_files",
                                 "_files -/"};
  return concat(':', escaped(option.placeholder), ':', actions[candidates.kind]);
}

std::vector<std::string> specifications(const Option& option) {
  const char* repeats = option.repeats() ? "*" : "";
  if (option.positional)
    return {concat(option.repeats() || option.required ? repeats : ":", value_part(option))};
  const bool has_value = option.kind != OptionKind::kSwitch;
  std::vector<std::string> all = flags_of(option);
  for (std::string& flag : all) {
    const char* joiner = flag.starts_with("--") ? "=" : "+";
    flag = concat(repeats, flag, has_value ? joiner : "", '[', escaped(option.help), ']',
                  has_value ? value_part(option) : "");
  }
  return all;
}

std::string command_function(const Command& command) {
  std::string arguments, listed, dispatch;
  for (const Option& option : all_options(command)) {
    for (const std::string& it : specifications(option))
      arguments += " \\\n    " + shell_quoted(it);
  }
  for (const Command* child : command.subcommands()) {
    listed += "\n    " + shell_quoted(concat(child->last_word(), ':', child->summary));
    dispatch += concat("    (rest:", child->last_word(), ") ", function_of(*child), " ;;\n");
  }
  if (listed.empty())
    return concat(function_of(command), "() {\n  _arguments -s", arguments, "\n}\n\n");
  return concat(function_of(command),
                "() {\n  local curcontext=$curcontext state state_descr line\n  local -A opt_args\n"
                "  local -a choices=(",
                listed, "\n  )\n  _arguments -s -C", arguments,
                " \\\n    '(-): :->command' '(-)*:: :->rest' && return\n  case $state:$line[1] in\n"
                "    (command:*) _describe command choices ;;\n",
                dispatch, "  esac\n}\n\n");
}

}  // namespace

std::string zsh_completion(const Manual& manual) {
  std::string names, functions, starts;
  for (const Command* command : manual.commands) functions += command_function(*command);
  for (const auto& [program, command] : manual.names) {
    names += ' ' + program;
    starts += concat("  (", program, ") ", function_of(*command), " ;;\n");
  }
  return concat("#compdef", names, "\n# Made from the table of commands.\n\n", functions,
                "case $service in\n", starts, "esac\n");
}

}  // namespace oned
