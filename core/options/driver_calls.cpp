#include "core/options/driver_calls.h"

#include <algorithm>
#include <sstream>
#include <utility>

#include "core/base/lines.h"
#include "core/options/command_schema.h"
#include "core/options/one_folders.h"
#include "core/options/spelling.h"

namespace oned {
namespace {

using Words = std::vector<std::string>;

void require_plain_name(std::string_view what, const std::string& name) {
  if (name.find('/') != std::string::npos)
    fail_as(ErrorKind::kUsage, "a ", what, "'s name cannot hold a slash: '", name, "'");
}

std::string backend_of_target(const std::string& target) {
  require_plain_name("target", target);
  const std::vector<std::filesystem::path> folders = one_folders("target");
  for (const std::filesystem::path& folder : folders) {
    for (const std::filesystem::path& file : find_below(folder, target + ".ini")) {
      Faults faults(file);
      // ONE's have no section.
      const CfgFile entries(concat("[target]\n", without_byte_order_mark(read_cfg(file).text())),
                            faults);
      for (const CfgFile::Section& section : entries.sections()) {
        const CfgFile::Entry* backend = section.find("BACKEND");
        if (backend != nullptr && !backend->raw_value.empty()) return backend->raw_value;
      }
      fail_as(ErrorKind::kBadConfig, file.string(), " has no line BACKEND=NAME");
    }
  }
  fail_as(ErrorKind::kUsage, "there is no target ", target, ": ", target, ".ini is in none of ",
          join(Words(folders.begin(), folders.end())), "; or name the backend");
}

class Planner {
 public:
  Planner(const Command& command, const CfgFile::Section& section, const Arguments& given,
          const std::string& cfg_target)
      : command_(command), section_(section), given_(given) {
    if (command.find_control("target") != nullptr)
      target_ = given.has("target") ? given.one("target") : cfg_target;
    const auto dashes = std::ranges::find(words_, "--");
    has_dashes_ = dashes != words_.end();
    if (has_dashes_) words_.erase(dashes);
  }

  DriverPlan plan() && {
    if (is_infer() &&
        (given_.has("driver") || (!given_.has("backend") && !key("driver").empty()))) {
      plan_named_driver();
    } else if (lists_drivers()) {
      plan_listed_drivers();
    } else {
      plan_backend();
    }
    return std::move(plan_);
  }

 private:
  bool is_infer() const { return command_.driver_suffix == "infer"; }

  std::string key(const std::string& name) {
    const CfgFile::Entry* entry = section_.find(name);
    if (entry == nullptr) return "";
    plan_.used_keys.push_back(name);
    return interpolate(section_, *entry);
  }

  bool has_key(std::string_view name) const {
    const CfgFile::Entry* entry = section_.find(name);
    return entry != nullptr && !entry->raw_value.empty();
  }

  /// Without a key for any of its names, profile's `backends` is the own step's.
  bool lists_drivers() {
    if (is_infer() || !has_key("backends")) return false;
    const Words names = comma_list(interpolate(section_, *section_.find("backends")));
    return command_.find_option("backends") == nullptr || (!has_key("model") && words_.empty()) ||
           std::ranges::any_of(names, [&](const std::string& name) { return has_key(name); });
  }

  void plan_named_driver() {
    if (given_.has("driver") ? given_.has("backend") : has_key("backend"))
      fail_as(ErrorKind::kUsage, "give either a driver or a backend");
    plan_.calls.push_back(
        {given_.has("driver") ? given_.one("driver") : key("driver"), words_with("command")});
  }

  void plan_listed_drivers() {
    if (has_key("backend")) fail_as(ErrorKind::kUsage, "give either backend or backends");
    Words names = comma_list(key("backends"));
    for (const std::string& name : names) {
      if (key(name).empty()) {
        fail_as(ErrorKind::kUsage, "backends lists ", name, ", so it needs a key ", name,
                " with that driver's arguments");
      }
      if (is_own_backend(command_, name))
        fail_as(ErrorKind::kUsage, "backends lists drivers, and ", name, " is built in");
    }
    if (given_.has("backend")) {
      if (std::ranges::count(names, given_.one("backend")) == 0) fail_unnamed(join(names));
      names = {given_.one("backend")};
    } else if (!words_.empty()) {
      fail_as(ErrorKind::kUsage, "say with -b which driver gets '", join(words_, " "), "'");
    }
    for (const std::string& name : names) add_call(name, words_with(name));
  }

  void plan_backend() {
    const std::string named = key("backend");
    std::string backend = given_.has("backend") ? given_.one("backend") : named;
    if (backend != named && !named.empty() && has_key("command") && words_.empty())
      fail_unnamed(named);
    if (backend.empty() && !target_.empty() && !has_key("model"))
      backend = backend_of_target(target_);
    if (is_own_backend(command_, backend)) return plan_own_step(backend);
    if (!has_key("command") && words_.empty() && !target_.empty() && plan_by_schema(backend))
      return;
    if (!has_key("command") && !has_dashes_ && has_own_keys()) return plan_own_step(backend);
    if (!has_key("command") && words_.empty() && !is_infer()) {
      fail_as(ErrorKind::kUsage, driver_of(backend), " needs its arguments, ",
              section_.name.empty() ? "after --" : "in the key command");
    }
    add_call(backend, words_with("command"));
    if (command_.name != "codegen" && !has_key("command") && !has_dashes_ && target_.empty())
      plan_.calls.back().backend = backend;
  }

  bool has_own_keys() const {
    return command_.name != "codegen" &&
           std::ranges::any_of(section_.entries, [&](const CfgFile::Entry& entry) {
             return entry.key != "backend" && command_.find_option(entry.key) != nullptr;
           });
  }

  void plan_own_step(const std::string& backend) {
    if (given_.has("target"))
      fail_as(ErrorKind::kUsage, "--target is for a vendor's driver, and none is called");
    Arguments from_section;
    from_section.driver_words = split_words(key("command"));
    plan_.own = with_own_flags(command_, given_);
    plan_.own.fill_from(with_own_flags(command_, from_section));
    if (!backend.empty()) plan_.own.set(*command_.find_option("backend"), backend);
  }

  bool plan_by_schema(const std::string& backend) {
    require_plain_name("backend", backend);
    const std::optional<CommandSchema> schema = CommandSchema::find(backend, command_.name);
    if (!schema) return false;
    plan_.calls.push_back({schema->driver, schema->words(target_, [this](const std::string& name) {
                             return key(name);
                           })});
    return true;
  }

  /// The command line's words replace the key's, but for infer, where they come first.
  Words words_with(const std::string& name) {
    const Words written = split_words(key(name));
    Words words = words_;
    if (is_infer() || words.empty()) words.insert(words.end(), written.begin(), written.end());
    return words;
  }

  std::string driver_of(const std::string& backend) const {
    require_plain_name("backend", backend);
    return concat(backend, '-', command_.driver_suffix);
  }

  void add_call(const std::string& backend, Words words) {
    if (!target_.empty()) words.insert(words.begin(), {"--target", target_});
    plan_.calls.push_back({driver_of(backend), std::move(words)});
  }

  [[noreturn]] void fail_unnamed(const std::string& named) const {
    fail_as(ErrorKind::kUsage, "-b asks for ", given_.one("backend"), ", and [", section_.name,
            "] has only ", named);
  }

  const Command& command_;
  const CfgFile::Section& section_;
  const Arguments& given_;
  std::string target_;
  Words words_ = given_.driver_words;
  bool has_dashes_ = false;
  DriverPlan plan_;
};

}  // namespace

bool is_own_backend(const Command& command, std::string_view backend) {
  if (command.name == "codegen") return backend.empty() || backend == "c";
  constexpr std::string_view kBuiltIn[] = {"", "auto", "cpu", "opencl", "reference"};
  return std::ranges::count(kBuiltIn, backend) > 0;
}

Words split_words(const std::string& text) {
  std::istringstream stream(text);
  Words words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

Arguments with_own_flags(const Command& command, Arguments arguments) {
  Words words = std::exchange(arguments.driver_words, {});
  // ONE's way to give a backend its flags. Elsewhere, `--` ends the flags.
  if (command.name == "codegen") std::erase(words, "--");
  arguments.fill_from(parse_own_flags(command, words));
  return arguments;
}

DriverPlan plan_driver_calls(const Command& command, const CfgFile::Section& section,
                             const Arguments& given, const std::string& cfg_target) {
  return Planner(command, section, given, cfg_target).plan();
}

}  // namespace oned
