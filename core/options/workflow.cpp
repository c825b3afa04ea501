#include "core/options/workflow.h"

#include <algorithm>
#include <utility>

#include "core/base/lines.h"
#include "core/options/cfg_agenda.h"
#include "core/options/located_json.h"
#include "core/options/spelling.h"
#include "core/options/step_reader.h"

namespace oned {
namespace {

using Json = LocatedJson;
using enum Json::Kind;

constexpr size_t kMaxNames = 1000;

/// Interpolation undoes it.
std::string with_percents_doubled(std::string_view text) {
  std::string doubled;
  for (const char letter : text) doubled.append(letter == '%' ? 2 : 1, letter);
  return doubled;
}

class WorkflowReader {
 public:
  explicit WorkflowReader(const std::filesystem::path& file)
      : faults_(file.string()), top_(Json::parse(read_cfg(file).text(), faults_)) {}

  Agenda read() && {
    if (top_.find("workflows") == nullptr) fault(top_, "there is no list \"workflows\"");
    for (const Json* value : listed(top_, "workflows")) workflows_.push_back({value});
    for (Workflow& workflow : workflows_) link(workflow);
    for (Workflow& workflow : workflows_) visit(workflow);
    // As in ONE, those that do not depend on each other thus run from the last to the first.
    std::ranges::reverse(finished_);
    for (const Json* workflow : finished_) add_workflow(*workflow);
    faults_.throw_if_any();
    if (reader_.steps.empty()) faults_.warn(0, "there is no step to run");
    warnings_.insert(warnings_.begin(), faults_.warnings().begin(), faults_.warnings().end());
    return {std::move(reader_.steps), std::move(warnings_)};
  }

 private:
  struct Workflow {
    const Json* value = nullptr;
    std::vector<Workflow*> followers;
    bool is_visited = false;
  };

  void fault(const Json& where, const std::string& message) {
    faults_.add(ErrorKind::kBadConfig, where.line, message);
  }

  std::span<const Json> names_in(const Json& object, std::string_view key) {
    const Json* list = object.find(key);
    if (list == nullptr) return {};
    const auto is_name = [](const Json& member) { return member.kind == kText; };
    if (list->kind == kList && list->members.size() <= kMaxNames &&
        std::ranges::all_of(list->members, is_name))
      return list->members;
    fault(*list, concat('"', key, "\" must be a list of at most ", kMaxNames, " names"));
    return {};
  }

  /// The objects beside the list that it names.
  std::vector<const Json*> listed(const Json& object, std::string_view key) {
    std::vector<const Json*> values;
    for (const Json& name : names_in(object, key)) {
      const Json* value = object.find(name.text);
      if (value == nullptr || value->kind != kObject) {
        fault(name, concat('"', key, "\" lists '", name.text, "', and no object has that name"));
      } else if (std::ranges::count(values, value) > 0) {
        fault(name, concat('"', key, "\" lists '", name.text, "' twice"));
      } else {
        values.push_back(value);
      }
    }
    return values;
  }

  void link(Workflow& workflow) {
    for (const Json& name : names_in(*workflow.value, "run-after")) {
      const auto earlier = std::ranges::find(workflows_, name.text,
                                             [](const Workflow& it) { return it.value->key; });
      if (earlier == workflows_.end()) {
        fault(name, concat("\"run-after\" names '", name.text, "', which \"workflows\" lacks"));
      } else {
        earlier->followers.push_back(&workflow);
      }
    }
  }

  void visit(Workflow& workflow) {
    const auto first = std::ranges::find(path_, workflow.value->key);
    if (first != path_.end()) {
      return fault(*workflow.value,
                   concat("\"run-after\" forms a cycle: ",
                          join(std::span(first, path_.end()), " -> "), " -> ", *first));
    }
    if (std::exchange(workflow.is_visited, true)) return;
    path_.push_back(workflow.value->key);
    for (Workflow* follower : workflow.followers) visit(*follower);
    path_.pop_back();
    finished_.push_back(workflow.value);
  }

  void add_workflow(const Json& workflow) {
    const Json* reference = workflow.find("cfg-reference");
    if ((reference == nullptr) == (workflow.find("steps") == nullptr)) {
      return fault(workflow,
                   concat("'", workflow.key, "' needs either \"steps\" or \"cfg-reference\""));
    }
    const std::vector<const Json*> steps = listed(workflow, "steps");
    const std::vector<std::string_view> known = {"cfg-reference", "run-after", "steps"};
    for (const Json& member : workflow.members) {
      if (std::ranges::count(known, member.key) + std::ranges::count(steps, &member) > 0) continue;
      faults_.warn(member.line, concat("'", member.key, "' in '", workflow.key, "' is not used",
                                       did_you_mean(member.key, known)));
    }
    if (reference != nullptr) add_reference(*reference);
    for (const Json* step : steps) add_step(*step);
  }

  void add_reference(const Json& reference) {
    const Json* path = reference.find("path");
    if (path == nullptr || path->text.empty())
      return fault(reference, "\"cfg-reference\" needs a \"path\"");
    try {
      Agenda agenda = read_cfg_agenda(user_path(path->text), commands().front(), {});
      std::ranges::move(agenda.steps, std::back_inserter(reader_.steps));
      std::ranges::move(agenda.warnings, std::back_inserter(warnings_));
    } catch (const Error& error) {
      faults_.add(error.kind(), path->line, error.what());
    }
  }

  void add_step(const Json& step) {
    const Json* tool = step.find("one-cmd");
    const Json* options = step.find("commands");
    if (tool == nullptr || options == nullptr || options->kind != kObject)
      return fault(step, concat("'", step.key, "' needs a \"one-cmd\" and an object \"commands\""));
    const Command* command = find_stage(tool->text);
    if (command == nullptr) {
      const std::span<const std::string_view> known = stage_sections();
      return fault(*tool, concat("there is no step '", tool->text, "'",
                                 did_you_mean(tool->text, {known.begin(), known.end()})));
    }
    CfgFile::Section section = {tool->text, options->line};
    for (const Json& option : options->members) {
      if (option.kind != kText) fault(option, concat("'", option.key, "' must be a string"));
      section.entries.push_back(
          {option.key, with_percents_doubled(trim(option.text)), option.line});
    }
    reader_.add(*command, section, {});
  }

  Faults faults_;
  const Json top_;
  StepReader reader_{faults_, nullptr};
  std::vector<Workflow> workflows_;
  /// The names on the way of the search, and the workflows that it is done with.
  std::vector<std::string> path_;
  std::vector<const Json*> finished_;
  std::vector<std::string> warnings_;
};

}  // namespace

Agenda read_workflows(const std::filesystem::path& file) { return WorkflowReader(file).read(); }

}  // namespace oned
