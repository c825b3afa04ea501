#include "core/options/commands.h"

#include <algorithm>

#include "core/base/text.h"

namespace oned {

bool Option::is_input() const {
  using enum OptionKind;
  return kind == kInputFile || kind == kInputModel || kind == kInputTensors ||
         kind == kInputSamples || kind == kInputPaths;
}

bool Option::is_output() const {
  return kind == OptionKind::kOutputFile || kind == OptionKind::kOutputFolder;
}

bool Option::repeats() const {
  return kind == OptionKind::kTexts || kind == OptionKind::kInputTensors ||
         kind == OptionKind::kInputPaths;
}

std::string Option::spelling() const {
  return positional ? std::string(placeholder) : concat("--", name);
}

const Option* Command::find_option(std::string_view option_name) const {
  const auto found = std::ranges::find(options, option_name, &Option::name);
  return found == options.end() ? nullptr : &*found;
}

const Option* Command::find_control(std::string_view control_name) const {
  const auto found = std::ranges::find(controls, control_name, &Option::name);
  return found == controls.end() ? nullptr : &*found;
}

std::vector<const Command*> Command::subcommands() const {
  std::vector<const Command*> children;
  for (const Command& other : commands()) {
    if (!other.is_internal && &other != this &&
        other.typed.substr(0, other.typed.rfind(' ')) == typed) {
      children.push_back(&other);
    }
  }
  return children;
}

std::string_view Command::last_word() const { return typed.substr(typed.rfind(' ') + 1); }

std::string Command::section() const { return concat("one-", name); }

const Command* find_command(std::string_view name) {
  const auto all = commands();
  const auto found = std::ranges::find(all, name, &Command::name);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace oned
