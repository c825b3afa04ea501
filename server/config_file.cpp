#include "server/config_file.h"

#include <map>
#include <optional>

#include "core/base/lines.h"
#include "core/options/cfg_syntax.h"
#include "core/options/runtime_settings.h"
#include "core/options/spelling.h"
#include "server/event_loop.h"
#include "server/jobs/job_book.h"

namespace oned {
namespace {

constexpr std::string_view kSection = "oned";

/// An unknown key is a fault, since a misspelt one could leave the daemon open.
const Option& option_of(const std::string& key) {
  const Command& command = daemon_command();
  if (key == "verbose") return *command.find_control(key);
  require(key != "init", "--init is for the command line only");
  std::vector<std::string_view> known = {"verbose"};
  for (const Option& option : command.options) {
    if (same_name(option.name, key)) return option;
    known.push_back(option.name);
  }
  fail("unknown option '", key, "'", did_you_mean(lower_case(key), known));
}

void set_value(const Option& option, const std::string& value, Arguments& arguments) {
  if (option.kind == OptionKind::kSwitch) {
    const std::optional<bool> is_on = parse_boolean(value);
    require(is_on.has_value(), option.name, " must be True or False, not '", value, "'");
    if (*is_on) arguments.switch_on(option);
    return;
  }
  if (option.name == "listen" || option.name == "http") require_protected(Address::parse(value));
  require(option.name != "label" || is_label(value),
          "a label has letters, digits, '_', '-' and '=', unlike '", value, "'");
  arguments.set(option, value);
}

void set_lines(const Option& option, std::string_view text, Arguments& arguments) {
  while (!text.empty()) {
    const std::string line(take_line(text));
    if (!line.empty()) set_value(option, line, arguments);
  }
}

}  // namespace

Arguments read_config_file(const std::filesystem::path& path) {
  Faults faults(path.string());
  const CfgFile file(read_cfg(path).text(), faults);
  for (const CfgFile::Section& section : file.sections()) {
    if (section.name == kSection) continue;
    faults.add(ErrorKind::kBadConfig, section.line,
               concat("the only section is [", kSection, "], not [", section.name, "]"));
  }
  const CfgFile::Section* section = file.find(kSection);
  if (section == nullptr) {
    faults.add(ErrorKind::kBadConfig, 0, concat("there is no [", kSection, "] section"));
    faults.throw_if_any();
    return {};
  }

  Arguments arguments;
  std::map<const Option*, int> lines;
  for (const CfgFile::Entry& entry : section->entries) {
    const bool is_option = daemon_command().find_option(with_underscores(entry.key)) != nullptr;
    if (!is_option && file.is_variable(entry.key)) continue;
    try {
      const Option& option = option_of(entry.key);
      const auto [first, is_new] = lines.emplace(&option, entry.line);
      require(is_new, "key '", entry.key, "' repeats that of line ", first->second);
      set_lines(option,
                option.repeats() ? interpolate(*section, entry) : one_line_value(*section, entry),
                arguments);
    } catch (const Error& error) {
      faults.add(ErrorKind::kBadConfig, entry.line, error.what());
    }
  }
  faults.throw_if_any();
  return arguments;
}

}  // namespace oned
