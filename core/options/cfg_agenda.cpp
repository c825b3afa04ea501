#include "core/options/cfg_agenda.h"

#include <algorithm>

#include "core/options/driver_calls.h"
#include "core/options/optimization_groups.h"
#include "core/options/runtime_settings.h"
#include "core/options/spelling.h"
#include "core/options/step_reader.h"

namespace oned {
namespace {

using Entry = CfgFile::Entry;
using Section = CfgFile::Section;

/// ONE's order, which holds whatever the file's is, with our own steps among them.
constexpr std::string_view kStages[] = {
    "one-import",      "one-import-tf",      "one-import-tflite", "one-import-bcq",
    "one-import-onnx", "one-import-pytorch", "one-import-caffe",  "one-import-caffe2",
    "one-resize",      "one-optimize",       "one-quantize",      "one-export-tflite",
    "one-pack",        "one-codegen",        "one-profile",       "one-partition",
    "one-infer",       "one-eval",           "one-compare",       "one-inspect",
    "one-check"};

class CfgReader {
 public:
  CfgReader(const std::filesystem::path& path, const Arguments& arguments)
      : arguments_(arguments), faults_(path.string()), file_(read_cfg(path).text(), faults_) {
    reader_.context.groups = arguments.all("optimization_group");
    if (const Section* section = file_.find("backend")) {
      const Entry* target = section->find("target");
      if (target != nullptr)
        attempt(*target, [&] { reader_.context.target = one_line_value(*section, *target); });
    }
  }

  /// `line` is what asked for it.
  void add_step(const Command& command, std::string_view name, Arguments given, int line) {
    const Section* section = file_.find(name);
    if (section == nullptr) return report_missing_section(name, line);
    reader_.add(command, *section, std::move(given));
  }

  void add_steps_of_onecc() {
    const Section* current = file_.find("onecc");
    const Section* old = file_.find("one-build");
    if (current == nullptr && old == nullptr) return report_missing_section("onecc", 0);
    if (current == nullptr) faults_.warn(old->line, "[one-build] is the old name of [onecc]");
    const Section* environment = file_.find("Environment");
    if (environment != nullptr) read_environment(*environment);
    for (const Section* section : {current, old}) {
      if (section != nullptr) read_switches(*section);
    }
    add_enabled_steps();
    if (environment != nullptr) warn_of_idle_variables(*environment);
    for (const char* flag : {"backend", "target"}) {
      if (arguments_.has(flag) && !enabled_.contains("one-codegen") &&
          !enabled_.contains("one-profile"))
        faults_.warn(0, concat("--", flag, " has no effect without one-codegen or one-profile"));
    }
  }

  void add_steps_of_one_build() {
    const Section* section = file_.find("one-build");
    if (section == nullptr) return report_missing_section("one-build", 0);
    read_switches(*section);
    if (const auto infer = enabled_.extract("one-infer"))
      faults_.warn(infer.mapped(), "one-build has no step one-infer; `onecc -C` runs it");
    if (const Section* environment = file_.find("Environment"))
      faults_.warn(environment->line, "one-build passes [Environment] over; `onecc -C` applies it");
    const auto imports = [](const auto& stage) { return stage.first.starts_with("one-import"); };
    if (std::ranges::count_if(enabled_, imports) > 1)
      faults_.add(ErrorKind::kBadConfig, section->line, "one-build takes only one importer");
    add_enabled_steps();
  }

  Agenda finish() && {
    faults_.throw_if_any();
    return {std::move(reader_.steps), faults_.warnings()};
  }

 private:
  template <class Body>
  void attempt(const Entry& entry, const Body& body) {
    try {
      body();
    } catch (const Error& error) {
      faults_.add(error.kind(), entry.line, error.what());
    }
  }

  void read_switches(const Section& section) {
    for (const Entry& entry : section.entries) attempt(entry, [&] { read_switch(section, entry); });
  }

  void read_switch(const Section& section, const Entry& entry) {
    if (entry.key == "include") return include_groups(interpolate(section, entry));
    if (find_stage(entry.key) == nullptr) {
      if (entry.inherited || file_.is_variable(entry.key)) return;
      return faults_.warn(entry.line,
                          unknown_key(section, entry, {std::begin(kStages), std::end(kStages)}));
    }
    const std::string value = interpolate(section, entry);
    const std::optional<bool> is_on = parse_boolean(value);
    if (!is_on)
      fail_as(ErrorKind::kBadConfig, entry.key, " must be True or False, not '", value, "'");
    if (*is_on) enabled_.emplace(entry.key, entry.line);
  }

  void include_groups(const std::string& words) {
    for (const std::string& word : split_words(words)) {
      try {
        require(word.size() > 1 && word[0] == 'O', "include takes groups such as O1, not '", word,
                "'");
        find_optimization_group(word.substr(1));
        reader_.context.groups.push_back(word.substr(1));
      } catch (const Error& error) {
        fail_as(ErrorKind::kBadConfig, error.what());
      }
    }
  }

  void add_enabled_steps() {
    if (enabled_.empty()) faults_.warn(0, "no step is switched on");
    const std::vector<std::string>& groups = reader_.context.groups;
    if (!groups.empty() && !enabled_.contains("one-optimize"))
      faults_.warn(0, concat("the group O", groups[0], " has no effect without one-optimize=True"));
    for (const std::string_view stage : kStages) {
      const auto enabled = enabled_.find(stage);
      if (enabled == enabled_.end()) continue;
      const Command& command = *find_stage(stage);
      Arguments given;
      if (const Option* target = command.find_control("target")) {
        given.set(*target, arguments_.one("target"));
        given.set(*command.find_option("backend"), arguments_.one("backend"));
      }
      add_step(command, stage, std::move(given), enabled->second);
    }
  }

  void read_environment(const Section& section) {
    for (const Entry& entry : section.entries) {
      attempt(entry,
              [&] { reader_.context.environment[entry.key] = one_line_value(section, entry); });
    }
  }

  void warn_of_idle_variables(const Section& section) {
    const auto runs_program = [](const Invocation& step) {
      return step.calls_driver() || step.arguments.has("post_process");
    };
    if (std::ranges::any_of(reader_.steps, runs_program)) return;
    for (const Entry& entry : section.entries) {
      if (entry.inherited || is_runtime_setting(entry.key)) continue;
      faults_.warn(entry.line, concat(entry.key, " in [Environment] has no effect: it is no ",
                                      "setting of the runtime, and no driver runs"));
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

  const Arguments& arguments_;
  Faults faults_;
  CfgFile file_;
  StepReader reader_{faults_, &file_};
  /// By stage: the line that switches it on.
  std::map<std::string, int, std::less<>> enabled_;
};

}  // namespace

Agenda read_cfg_agenda(const std::filesystem::path& file, const Command& command,
                       const Arguments& arguments) {
  CfgReader reader(file, arguments);
  if (command.is_step) {
    const std::string section = arguments.one("section");
    reader.add_step(command, section.empty() ? command.section() : section, arguments, 0);
  } else if (command.name == "build") {
    reader.add_steps_of_one_build();
  } else {
    reader.add_steps_of_onecc();
  }
  return std::move(reader).finish();
}

const Command* find_stage(std::string_view section) {
  return std::ranges::count(kStages, section) > 0 ? find_command(section.substr(4)) : nullptr;
}

std::span<const std::string_view> stage_sections() { return kStages; }

}  // namespace oned
