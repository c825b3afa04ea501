#include "core/options/step_reader.h"

#include <algorithm>
#include <sstream>

#include "core/options/driver_calls.h"
#include "core/options/optimization_groups.h"
#include "core/options/runtime_settings.h"
#include "core/options/side_outputs.h"
#include "core/options/spelling.h"

namespace oned {
namespace {

using Entry = CfgFile::Entry;
using Section = CfgFile::Section;

constexpr char kPytorchAdvice[] =
    "PyTorch models are imported through ONNX. Export yours where PyTorch is installed,\n"
    "  torch.onnx.export(model, example_inputs, \"net.onnx\")\n"
    "and then run\n"
    "  onecc import onnx -i net.onnx -o net.circle";

/// The option that a key of the command's section sets, or null.
const Option* find_key(const Command& command, std::string_view key) {
  for (const Option& option : command.options) {
    if (same_name(option.name, key)) return &option;
  }
  const bool is_control = key == "verbose" || same_name(key, "post_process");
  return is_control ? command.find_control(with_underscores(key)) : nullptr;
}

void set_text(Arguments& arguments, std::string_view name, const std::string& value) {
  arguments.set({.name = name, .kind = OptionKind::kText}, value);
}

}  // namespace

void StepReader::add(const Command& command, const Section& section, Arguments given) {
  if (command.name == "import-pytorch")
    return faults_.add(ErrorKind::kUsage, section.line, kPytorchAdvice);
  if (command.driver_suffix.empty()) return add_own(command, section, std::move(given));
  try {
    add_with_drivers(command, section, std::move(given));
  } catch (const Error& error) {
    faults_.add(error.kind(), section.line, error.what());
  }
}

void StepReader::add_with_drivers(const Command& command, Section section, Arguments given) {
  DriverPlan plan = plan_driver_calls(command, section, given, context.target);
  // Other values may still refer to them.
  for (Entry& entry : section.entries)
    entry.is_read = std::ranges::count(plan.used_keys, entry.key);
  if (plan.calls.empty()) return add_own(command, section, std::move(plan.own));

  for (Entry& entry : section.entries) {
    const Option* option = find_key(command, entry.key);
    if (entry.is_read || (option != nullptr && option == command.find_control(option->name)))
      continue;
    entry.is_read = true;
    if (entry.inherited || entry.raw_value.empty() || is_variable(entry)) continue;
    faults_.warn(entry.line, concat("'", entry.key, "' in [", section.name, "] does not reach ",
                                    plan.calls[0].driver));
  }
  read_options(command, section, given);
  for (DriverCall& call : plan.calls) {
    Arguments& arguments = steps.emplace_back(&command, given, context.environment).arguments;
    set_text(arguments, "driver", call.driver);
    set_text(arguments, "backend", call.backend);
    set_text(arguments, "origin", faults_.place(section.line));
    arguments.driver_words = std::move(call.words);
  }
}

void StepReader::add_own(const Command& command, const Section& section, Arguments given) {
  const std::set<std::string> faulty_keys = read_options(command, section, given);
  if (command.name == "optimize") {
    std::set<std::string> keys;
    for (const Entry& entry : section.entries) {
      if (!entry.raw_value.empty()) keys.insert(with_underscores(entry.key));
    }
    add_groups(context.groups, keys, given);
  }
  std::vector<std::string> missing;
  for (const Option& option : command.options) {
    if (!option.required || given.has(option.name) ||
        faulty_keys.contains(std::string(option.name)))
      continue;
    missing.push_back(option.spelling());
    if (!section.name.empty())
      faults_.add(ErrorKind::kUsage, section.line,
                  concat("[", section.name, "] needs ", option.name));
  }
  if (section.name.empty() && !missing.empty())
    faults_.add(ErrorKind::kUsage, 0, "the following arguments are required: " + join(missing));
  add_side_outputs(command, given);
  steps.push_back({&command, std::move(given), context.environment});
}

std::set<std::string> StepReader::read_options(const Command& command, const Section& section,
                                               Arguments& given) {
  std::set<std::string> faulty_keys;
  for (const Entry& entry : section.entries) {
    try {
      if (!entry.is_read) read_option(command, section, entry, given);
    } catch (const Error& error) {
      faults_.add(error.kind(), entry.line, error.what());
      faulty_keys.insert(with_underscores(entry.key));
    }
  }
  return faulty_keys;
}

void StepReader::read_option(const Command& command, const Section& section, const Entry& entry,
                             Arguments& given) {
  const Option* option = find_key(command, entry.key);
  if (option == nullptr) {
    if (is_variable(entry)) return;
    std::vector<std::string_view> known(command.options.size());
    std::ranges::transform(command.options, known.begin(), &Option::name);
    const std::string message = unknown_key(section, entry, known);
    if (command.name == "optimize") fail_as(ErrorKind::kUsage, message);
    return faults_.warn(entry.line, message);
  }
  // As in ONE, the tensors that quantize edits add up.
  const bool adds_up = command.name == "quantize" && option->kind == OptionKind::kTexts;
  if (given.has(option->name) && !adds_up) return;
  if (option->kind == OptionKind::kSwitch) {
    if (is_on(section, entry)) given.switch_on(*option);
    return;
  }
  if (!option->repeats()) return given.set(*option, one_line_value(section, entry));
  std::istringstream lines(interpolate(section, entry));
  for (std::string line; std::getline(lines, line);) given.set(*option, line);
}

/// As in ONE, any word that is not a false one switches it on.
bool StepReader::is_on(const Section& section, const Entry& entry) {
  const std::string value = one_line_value(section, entry);
  if (value.empty()) return false;
  if (const std::optional<bool> on = parse_boolean(value)) return *on;
  faults_.warn(entry.line, concat(entry.key, "=", value, " is read as True"));
  return true;
}

bool StepReader::is_variable(const Entry& entry) const {
  return file_ != nullptr && file_->is_variable(entry.key);
}

std::string unknown_key(const Section& section, const Entry& entry,
                        const std::vector<std::string_view>& known) {
  return concat("unknown option '", entry.key, "' in [", section.name, "]",
                did_you_mean(entry.key, known));
}

}  // namespace oned
