#include "core/options/invocation.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "core/base/file.h"
#include "core/options/cfg_syntax.h"
#include "core/options/optimization_groups.h"
#include "core/options/pass_names.h"
#include "core/options/runtime_settings.h"
#include "core/options/side_outputs.h"
#include "core/options/spelling.h"
#include "core/options/validation.h"

namespace oned {
namespace {

using Entry = CfgFile::Entry;
using Section = CfgFile::Section;

constexpr size_t kMaxCfgBytes = 1 << 20;

struct Stage {
  std::string_view section;
  /// Empty if it is not built.
  std::string_view command;
};

/// ONE's order, which holds whatever the file's is. Export, eval, compare, inspect and check are
/// ours.
constexpr Stage kStages[] = {
    {"one-import-tf", "import-tf"},
    {"one-import-tflite", "import-tflite"},
    {"one-import-bcq", "import-bcq"},
    {"one-import-onnx", "import-onnx"},
    {"one-import-pytorch"},
    {"one-resize", "resize"},
    {"one-optimize", "optimize"},
    {"one-quantize", "quantize"},
    {"one-export-tflite", "export-tflite"},
    {"one-pack", "pack"},
    {"one-codegen", "codegen"},
    {"one-profile", "profile"},
    {"one-partition", "partition"},
    {"one-infer", "infer"},
    {"one-eval", "eval"},
    {"one-compare", "compare"},
    {"one-inspect", "inspect"},
    {"one-check", "check"},
};

std::vector<const Option*> missing_options(const Command& command, const Arguments& arguments) {
  std::vector<const Option*> missing;
  for (const Option& option : command.options) {
    if (option.required && !arguments.has(option.name)) missing.push_back(&option);
  }
  return missing;
}

Invocation make_invocation(const Command& command, Arguments arguments) {
  add_side_outputs(command, arguments);
  return {&command, std::move(arguments)};
}

/// The option that a key of the command's section sets, or null.
const Option* find_key(const Command& command, std::string_view key) {
  for (const Option& option : command.options) {
    if (same_name(option.name, key)) return &option;
  }
  if (key != "verbose") return nullptr;
  return &*std::ranges::find(command.controls, key, &Option::name);
}

/// As in ONE, a section's `command` is split on white space, and knows no quoting.
Arguments driver_arguments(const Command& command, const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  const Command* reached = &command;
  return parse_flags(reached, words);
}

Bytes read_cfg(const std::filesystem::path& path) {
  try {
    Bytes bytes = map_file(path);
    require(bytes.size() <= kMaxCfgBytes, path.string(), " is no cfg file: it has ", bytes.size(),
            " bytes, and the limit is ", kMaxCfgBytes);
    return bytes;
  } catch (const Error& error) {
    throw Error(ErrorKind::kBadConfig, error.what());
  }
}

/// Adds what the groups say, but for options that are given or `switched_off`.
void add_groups(const std::vector<std::string>& names, const std::set<std::string>& switched_off,
                Arguments& arguments);

/// Gives a cfg file's sections their meaning.
class CfgReader {
 public:
  /// `groups` are those of the command line.
  explicit CfgReader(const std::filesystem::path& path, std::vector<std::string> groups = {})
      : faults_(path.string()), file_(read_cfg(path).text(), faults_), groups_(std::move(groups)) {}

  /// The options in a group's file.
  Arguments read_group(const Command& optimize) && {
    Arguments members;
    for (const Section& section : file_.sections()) {
      if (section.name == optimize.section() || section.name == "DEFAULT") continue;
      faults_.add(ErrorKind::kBadConfig, section.line,
                  concat("a group has only [one-optimize], not [", section.name, "]"));
    }
    if (const Section* section = file_.find(optimize.section())) {
      read_section(optimize, *section, members);
    } else {
      report_missing_section(optimize.section(), 0);
    }
    faults_.throw_if_any();
    return members;
  }

  /// Adds a step that takes what `given` lacks from a section. `line` is what asked for it.
  void add_step(const Command& command, std::string_view section_name, Arguments given, int line) {
    const Section* section = file_.find(section_name);
    if (section == nullptr) return report_missing_section(section_name, line);

    const std::set<std::string> faulty_keys = read_section(command, *section, given);
    if (command.name == "optimize") {
      std::set<std::string> keys;
      for (const Entry& entry : section->entries) {
        if (!entry.raw_value.empty()) keys.insert(with_underscores(entry.key));
      }
      add_groups(groups_, keys, given);
    }
    for (const Option* option : missing_options(command, given)) {
      if (faulty_keys.contains(std::string(option->name))) continue;
      faults_.add(ErrorKind::kUsage, section->line,
                  concat("[", section->name, "] needs ", option->name));
    }
    steps_.push_back(make_invocation(command, std::move(given)));
    steps_.back().environment = environment_;
  }

  void add_enabled_steps() {
    const Section* current = file_.find("onecc");
    const Section* old = file_.find("one-build");
    if (current == nullptr && old == nullptr) return report_missing_section("onecc", 0);
    if (current == nullptr) faults_.warn(old->line, "[one-build] is the old name of [onecc]");
    if (const Section* environment = file_.find("Environment")) read_environment(*environment);

    std::map<std::string, int, std::less<>> enabling_lines;
    for (const Section* section : {current, old}) {
      if (section == nullptr) continue;
      for (const Entry& entry : section->entries) {
        try {
          if (enables_stage(*section, entry)) enabling_lines.emplace(entry.key, entry.line);
        } catch (const Error& error) {
          faults_.add(error.kind(), entry.line, error.what());
        }
      }
    }
    if (enabling_lines.empty()) faults_.warn(0, "no step is switched on");
    if (!groups_.empty() && !enabling_lines.contains("one-optimize")) {
      faults_.warn(0,
                   concat("the group O", groups_[0], " has no effect without one-optimize=True"));
    }

    for (const Stage& stage : kStages) {
      const auto enabled = enabling_lines.find(stage.section);
      if (enabled == enabling_lines.end()) continue;
      if (stage.command.empty()) {
        faults_.add(ErrorKind::kUsage, enabled->second,
                    not_built(concat("the step ", stage.section)));
      } else {
        add_step(*find_command(stage.command), stage.section, {}, enabled->second);
      }
    }
  }

  Agenda finish() && {
    faults_.throw_if_any();
    return {std::move(steps_), faults_.warnings()};
  }

 private:
  /// Fills in what `given` lacks. Returns the keys that are at fault.
  std::set<std::string> read_section(const Command& command, const Section& section,
                                     Arguments& given) {
    Arguments from_file;
    std::set<std::string> faulty_keys;
    for (const Entry& entry : section.entries) {
      try {
        read_option(command, section, entry, given, from_file);
      } catch (const Error& error) {
        faults_.add(error.kind(), entry.line, error.what());
        faulty_keys.insert(with_underscores(entry.key));
      }
    }
    given.fill_from(from_file);
    return faulty_keys;
  }

  void read_environment(const Section& section) {
    for (const Entry& entry : section.entries) {
      try {
        if (is_runtime_setting(entry.key)) {
          environment_[entry.key] = one_line_value(section, entry);
        } else if (!entry.inherited) {
          faults_.warn(entry.line,
                       concat(entry.key,
                              " in [Environment] has no effect: it is no setting of the runtime"));
        }
      } catch (const Error& error) {
        faults_.add(error.kind(), entry.line, error.what());
      }
    }
  }

  void include_groups(const std::string& words) {
    std::istringstream list(words);
    for (std::string word; list >> word;) {
      try {
        require(word.size() > 1 && word[0] == 'O', "include takes groups such as O1, not '", word,
                "'");
        find_optimization_group(groups_.emplace_back(word.substr(1)));
      } catch (const Error& error) {
        groups_.clear();
        fail_as(ErrorKind::kBadConfig, error.what());
      }
    }
  }

  void report_missing_section(std::string_view name, int line) {
    std::string message = concat("there is no [", name, "] section");
    for (const Section& section : file_.sections()) {
      if (lower_case(section.name).find(lower_case(name)) == std::string::npos) continue;
      message += concat("; [", section.name, "] is another, since names must match exactly");
      break;
    }
    faults_.add(ErrorKind::kBadConfig, line, message);
  }

  bool enables_stage(const Section& section, const Entry& entry) {
    std::vector<std::string_view> stages;
    for (const Stage& stage : kStages) stages.push_back(stage.section);
    if (std::ranges::find(stages, entry.key) != stages.end()) {
      const std::string value = interpolate(section, entry);
      if (const std::optional<bool> on = parse_boolean(value)) return *on;
      fail_as(ErrorKind::kBadConfig, entry.key, " must be True or False, not '", value, "'");
    }
    if (entry.key == "include") {
      include_groups(interpolate(section, entry));
      return false;
    }
    if (!entry.inherited && !file_.is_variable(entry.key)) {
      faults_.warn(entry.line, unknown_key(section, entry, stages));
    }
    return false;
  }

  void read_option(const Command& command, const Section& section, const Entry& entry,
                   const Arguments& given, Arguments& from_file) {
    if (command.name == "codegen" && entry.key == "command") {
      return from_file.fill_from(driver_arguments(command, interpolate(section, entry)));
    }
    const Option* option = find_key(command, entry.key);
    if (option == nullptr) return read_unknown_key(command, section, entry);
    if (given.has(option->name)) return;
    if (option->kind == OptionKind::kSwitch) {
      if (is_on(section, entry)) from_file.switch_on(*option);
      return;
    }
    if (!option->repeats()) return from_file.set(*option, one_line_value(section, entry));
    std::istringstream lines(interpolate(section, entry));
    for (std::string line; std::getline(lines, line);) from_file.set(*option, line);
  }

  void read_unknown_key(const Command& command, const Section& section, const Entry& entry) {
    if (file_.is_variable(entry.key)) return;
    std::vector<std::string_view> known;
    for (const Option& option : command.options) {
      known.push_back(option.name);
    }
    const std::string message = unknown_key(section, entry, known);
    if (command.name == "optimize") fail_as(ErrorKind::kUsage, message);
    faults_.warn(entry.line, message);
  }

  /// As in ONE, any word that is not a false one switches it on.
  bool is_on(const Section& section, const Entry& entry) {
    const std::string value = one_line_value(section, entry);
    if (value.empty()) return false;
    if (const std::optional<bool> on = parse_boolean(value)) return *on;
    faults_.warn(entry.line, concat(entry.key, "=", value, " is read as True"));
    return true;
  }

  /// Several lines come from a stray indent, which would swallow a key.
  static std::string one_line_value(const Section& section, const Entry& entry) {
    std::string value = interpolate(section, entry);
    value.erase(0, value.find_first_not_of('\n'));
    if (value.find('\n') != std::string::npos) {
      fail_as(ErrorKind::kUsage, "the value of ", entry.key,
              " runs on into the next line, because that is indented deeper");
    }
    return value;
  }

  static std::string unknown_key(const Section& section, const Entry& entry,
                                 const std::vector<std::string_view>& known) {
    return concat("unknown option '", entry.key, "' in [", section.name, "]",
                  did_you_mean(entry.key, known));
  }

  Faults faults_;
  CfgFile file_;
  std::vector<std::string> groups_;
  std::map<std::string, std::string> environment_;
  std::vector<Invocation> steps_;
};

void add_groups(const std::vector<std::string>& names, const std::set<std::string>& switched_off,
                Arguments& arguments) {
  const Command& optimize = *find_command("optimize");
  for (const std::string& name : names) {
    Arguments members;
    if (const auto file = find_optimization_group(name)) {
      members = CfgReader(*file).read_group(optimize);
    } else {
      for (const PassName& pass : pass_names()) {
        if ((pass.groups & kInO1) != 0) members.switch_on(*optimize.find_option(pass.name));
      }
    }
    for (const Option& option : optimize.options) {
      if (arguments.has(option.name) || switched_off.contains(std::string(option.name))) continue;
      for (const std::string& value : members.all(option.name)) arguments.set(option, value);
    }
  }
}

}  // namespace

Agenda make_agenda(const Command& command, const Arguments& arguments) {
  const std::vector<std::string> groups = arguments.all("optimization_group");
  for (const std::string& group : groups) find_optimization_group(group);
  if (arguments.has("config")) {
    CfgReader reader(user_path(arguments.one("config")), groups);
    if (command.is_step) {
      const std::string section = arguments.one("section");
      reader.add_step(command, section.empty() ? command.section() : section, arguments, 0);
    } else {
      reader.add_enabled_steps();
    }
    return std::move(reader).finish();
  }

  if (!command.is_step) fail_as(ErrorKind::kUsage, "give a command, or a cfg file with -C");
  if (arguments.has("section")) fail_as(ErrorKind::kUsage, "--section needs a cfg file, with -C");
  std::vector<std::string> missing;
  for (const Option* option : missing_options(command, arguments)) {
    missing.push_back(option->spelling());
  }
  if (!missing.empty()) {
    fail_as(ErrorKind::kUsage, "the following arguments are required: ", join(missing));
  }
  Arguments complete = arguments;
  add_groups(groups, {}, complete);
  return {.steps = {make_invocation(command, std::move(complete))}};
}

std::filesystem::path Invocation::input_path(const std::string& written) const {
  const bool is_relative = !written.starts_with('/') && !written.starts_with("~/");
  return user_path(is_relative && arguments.has("work_path")
                       ? concat(arguments.one("work_path"), '/', written)
                       : written);
}

std::string Invocation::output_path(const Option& option) const {
  if (arguments.has(option.name)) return arguments.one(option.name);
  if (option.is_for_debugging) return arguments.one("output_path") + ".debug";
  return option.name == "work_path" ? "." : "";
}

std::filesystem::path user_path(const std::string& written) {
  const char* home = std::getenv("HOME");
  const bool at_home = home != nullptr && (written == "~" || written.starts_with("~/"));
  std::filesystem::path path;
  // ".." stays, since it may follow a symbolic link.
  for (const auto& part : std::filesystem::absolute(at_home ? home + written.substr(1) : written)) {
    if (!part.empty() && part != ".") path /= part;
  }
  return path;
}

}  // namespace oned
