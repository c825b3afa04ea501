#include "client/manual/completion.h"
#include "client/manual/manual.h"
#include "core/base/text.h"
#include "core/options/shell_quoting.h"

namespace oned {
namespace {

/// The body of the completing function, which has set `command` to what the program's name means.
/// `$table COMMAND` sets the four variables below it. An entry of `values` is "words ...", "files",
/// "folders" or "nothing". Bash has split the line at each = and : too.
constexpr std::string_view kBody = R"sh(
  local current=$2 flag='' wanted word i
  local commands flags operands
  local -A values
  "$table" "$command"
  for ((i = 1; i < COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]}
    if [[ $word == = ]]; then
      : "${flag:=$last_flag}"
    elif [[ -n $flag ]]; then
      flag=''
    elif [[ $word == -?* ]]; then
      [[ -z ${values[$word]-} ]] || flag=$word last_flag=$word
    elif [[ " $commands " == *" $word "* ]]; then
      command+=" $word"
      "$table" "$command"
    fi
  done
  if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then
    : "${flag:=$last_flag}"
  fi
  if [[ -n $flag ]]; then
    wanted=${values[$flag]-}
  elif [[ $current == -* || -z $commands$operands ]]; then
    wanted="words $flags"
  else
    wanted=${operands:-words $commands}
  fi
  COMPREPLY=()
  case $wanted in
    words*) mapfile -t COMPREPLY < <(compgen -W "${wanted#words}" -- "$current") ;;
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
  esac
}
)sh";

std::string wanted_for(const Option& option) {
  constexpr const char* kKinds[] = {"nothing", "words ", "files", "folders"};
  const Candidates candidates = candidates_for(option);
  return shell_quoted(kKinds[candidates.kind] + join(candidates.words, " "));
}

std::string table_row(const Command& command) {
  std::vector<std::string_view> children;
  for (const Command* child : command.subcommands()) children.push_back(child->last_word());
  std::vector<std::string> long_flags;
  std::string operands, values;
  for (const Option& option : all_options(command)) {
    if (option.positional) {
      if (operands.empty()) operands = wanted_for(option);
      continue;
    }
    long_flags.push_back(option.spelling());
    if (option.kind == OptionKind::kSwitch) continue;
    for (const std::string& flag : flags_of(option))
      values += concat("\n        [", flag, "]=", wanted_for(option));
  }
  return concat("    ", shell_quoted(command.typed),
                ")\n      commands=", shell_quoted(join(children, " ")),
                "\n      flags=", shell_quoted(join(long_flags, " ")),
                "\n      operands=", operands, "\n      values=(", values, ")\n      ;;\n");
}

}  // namespace

std::string bash_completion(const Manual& manual) {
  const std::string function = '_' + manual.program();
  std::string rows, starts, names;
  for (const Command* command : manual.commands) rows += table_row(*command);
  for (const auto& [program, command] : manual.names) {
    starts += concat("    ", program, ") command=", shell_quoted(command->typed), " ;;\n");
    names += ' ' + program;
  }
  return concat("# Bash completion for ", manual.program(),
                ", made from its table of commands.\n\n", function, "_table() {\n  case $1 in\n",
                rows, "  esac\n}\n\n", function, "() {\n  local table=", function,
                "_table command=", manual.program(), " last_flag=''\n  case ${1##*/} in\n", starts,
                "  esac", kBody, "\ncomplete -F ", function, names, '\n');
}

}  // namespace oned
