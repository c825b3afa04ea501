#include "server/job_inputs.h"

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/options/validation.h"
#include "proto/oned/v1/protocol.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

template <class... Parts>
void require_usage(bool condition, const Parts&... parts) {
  if (!condition) fail_as(ErrorKind::kUsage, parts...);
}

std::string base_name(const v1::Input& input) {
  const std::string name = fs::path(input.name()).filename();
  return v1::is_tree_path(name) ? name : "input";
}

void check_digest(const std::string& digest, const std::string& file) {
  require_usage(v1::is_digest(digest), "'", file, "' has a malformed digest");
}

void check_tree(const v1::Tree& tree) {
  std::set<fs::path> files;
  for (const v1::Tree::File& file : tree.files()) {
    require_usage(v1::is_tree_path(file.path()), "'", file.path(),
                  "' is not a path inside a folder");
    require_usage(files.insert(file.path()).second, "'", file.path(), "' is listed twice");
    check_digest(file.digest(), file.path());
  }
}

void check_input(const Command& command, const v1::Input& input) {
  const Option* option = command.find_option(input.option());
  require_usage(option != nullptr && option->is_input(), "`", command.typed, "` has no input '",
                input.option(), "'");
  v1::Tree with_neighbours = input.beside();
  if (!input.beside().files().empty()) {
    v1::Tree::File& own = *with_neighbours.add_files();
    own.set_path(base_name(input));
    own.set_digest(input.file());
    check_tree(with_neighbours);
  }
  if (!input.has_folder()) return check_digest(input.file(), input.name());
  require_usage(option->kind != OptionKind::kInputFile && option->kind != OptionKind::kInputTensors,
                option->spelling(), " takes a file, not a folder");
  check_tree(input.folder());
}

void check_input_count(const v1::Step& step, const Option& option) {
  const auto count = std::ranges::count(step.inputs(), option.name, &v1::Input::option);
  require_usage(count > 0 || !option.required, option.spelling(), " is required");
  require_usage(count <= 1 || option.repeats() || option.kind == OptionKind::kInputSamples,
                option.spelling(), " takes only one file");
}

}  // namespace

v1::Step checked_step(v1::Step step) {
  const Command* command = find_command(step.command());
  require_usage(command != nullptr && command->is_step, "there is no step '", step.command(), "'");
  for (const v1::Input& input : step.inputs()) check_input(*command, input);
  for (const Option& option : command->options) {
    if (option.is_input()) check_input_count(step, option);
  }
  Options given;
  for (const auto& [name, value] : step.options()) given.set(name, value);
  const Options complete = complete_options(*command, std::move(given));
  for (const Option& option : command->options) {
    const bool is_setting = !option.is_input() && !option.is_output();
    require_usage(!is_setting || !option.required || complete.has(option.name), option.spelling(),
                  " is required");
  }
  step.mutable_options()->insert(complete.all().begin(), complete.all().end());
  return step;
}

v1::Assignment stage_inputs(const v1::Step& step, const Caller& caller, BlobStore& store,
                            const fs::path& folder) {
  v1::Assignment assignment;
  assignment.set_command(step.command());
  *assignment.mutable_options() = step.options();
  *assignment.mutable_environment() = step.environment();
  for (const v1::Input& input : step.inputs()) {
    const auto place = [&](const std::string& digest, const fs::path& target) {
      create_directories(target.parent_path());
      if (!store.link(caller, digest, target)) {
        fail_as(ErrorKind::kUnavailable, "the daemon does not have the content of ", input.name());
      }
    };
    const fs::path path = folder / std::to_string(assignment.inputs_size()) / base_name(input);
    if (input.has_folder()) {
      create_directories(path);
      for (const auto& file : input.folder().files()) place(file.digest(), path / file.path());
    } else {
      place(input.file(), path);
      for (const auto& file : input.beside().files())
        place(file.digest(), path.parent_path() / file.path());
    }
    v1::Assignment::Input& staged = *assignment.add_inputs();
    staged.set_option(input.option());
    staged.set_name(input.name());
    staged.set_label(input.label());
    staged.set_path(path);
  }
  return assignment;
}

}  // namespace oned
