#include "core/options/plan_cfg.h"

#include "core/base/error.h"
#include "core/base/lines.h"

namespace oned {
namespace {

/// The syntax has no escapes, but this empty variable parts a blank from what would make it vanish:
/// the value's ends, and a comment's mark.
constexpr std::string_view kNothing = "%(nothing)s";

bool is_blank(char letter) { return kBlanks.find(letter) != std::string_view::npos; }

std::string escaped(const std::string& key, const std::string& value) {
  if (value.find_first_of("\r\n") != std::string::npos)
    fail_as(ErrorKind::kUsage, "a cfg file cannot hold the line break in the value of ", key);
  std::string text;
  for (const char letter : value) {
    const bool is_mark = letter == '#' || letter == ';';
    if (text.empty() ? is_mark || is_blank(letter) : is_mark && is_blank(text.back()))
      text += kNothing;
    text.append(letter == '%' ? 2 : 1, letter);
  }
  return is_blank(text.back()) ? concat(text, kNothing) : text;
}

std::string section_text(const PlannedStep& step) {
  const Command& command = *step.command;
  std::string text =
      concat("\n; ", command.typed, ": ", command.summary, "\n[", command.section(), "]\n");
  for (const auto& [key, values, remark] : step.settings) {
    if (!key.ends_with("_path"))
      text += concat("; ", remark.empty() ? command.find_option(key)->help : remark, '\n');
    std::vector<std::string> lines;
    lines.reserve(values.size());
    for (const std::string& value : values) lines.push_back(escaped(key, value));
    text += concat(key, '=', join(lines, "\n  "), '\n');
  }
  if (command.name == "quantize" && !step.invocation().arguments.has("input_data"))
    text += "; without real samples, any ranges of activations are guesses\n;input_data=\n";
  return text;
}

}  // namespace

std::string cfg_text(const CompilePlan& plan) {
  std::string switches, sections;
  for (const PlannedStep& step : plan.steps) {
    switches += step.command->section() + "=True\n";
    sections += section_text(step);
  }
  return concat(
      "; Run this with `onecc -C FILE`. Relative paths start at the current folder, not at this "
      "file.\n"
      "; A section's keys are its command's long flags, which `onecc COMMAND --help` lists.\n",
      sections.find(kNothing) == std::string::npos
          ? ""
          : "\n[DEFAULT]\n; keeps a path's blanks, and its # or ; from starting a "
            "comment\nnothing=\n",
      "\n; The steps to run. Their order is fixed.\n[onecc]\n", switches, sections);
}

}  // namespace oned
