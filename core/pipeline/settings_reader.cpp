#include "core/pipeline/settings_reader.h"

#include <algorithm>

#include "core/base/lines.h"
#include "core/options/runtime_settings.h"
#include "core/options/spelling.h"

namespace oned {

using enum Setting::Source;

static std::string upper_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::toupper(letter & 0xff));
  return text;
}

void SettingsReader::add(const std::map<std::string, std::string>& values, Setting::Source source) {
  for (const auto& [key, value] : values) {
    if (!trim(value).empty()) settings_[upper_case(key)] = {source, key, std::string(trim(value))};
  }
}

void SettingsReader::add_flags(const Options& options) {
  for (const char* flag : {"backends", "executor", "op_backend_allops", "op_backend_map"}) {
    if (options.has(flag)) add_flag(upper_case(flag), flag, options.text(flag));
  }
  for (const char* flag : {"bf16_enable", "fp16_enable", "profiling_mode", "use_scheduler"}) {
    if (options.has(flag)) add_flag(upper_case(flag), flag, "1");
  }
  if (options.has("threads")) add_flag("NUM_THREADS", "threads", options.text("threads"));
  if (options.has("backend") && options.text("backend") != "auto") {
    add_flag(std::string(kAllOperators), "backend", options.text("backend"));
  }
  if (options.has("op_backend")) {
    const Setting list = {kFlag, "--op_backend", options.text("op_backend")};
    for (const auto& [kind, backend] : pairs_in(list, "KIND")) {
      add_flag(concat(kOperatorSettingPrefix, upper_case(kind)), "op_backend " + kind, backend);
    }
  }
}

void SettingsReader::resolve_conflicts() {
  const auto is_placement = [](const auto& entry) {
    return entry.first.starts_with(kOperatorSettingPrefix);
  };
  std::optional<Setting::Source> manual;
  for (const auto& entry : settings_) {
    if (is_placement(entry)) manual = std::max(manual.value_or(kPackage), entry.second.source);
  }
  const auto scheduler = settings_.find("USE_SCHEDULER");
  if (manual && scheduler != settings_.end() && scheduler->second.source < *manual) {
    settings_.erase(scheduler);
    settings_.erase("PROFILING_MODE");
  }
  const auto all = settings_.find(kAllOperators);
  if (all == settings_.end() || all->second.source != kFlag) return;
  std::erase_if(settings_,
                [&](const auto& it) { return is_placement(it) && it.second.source == kPackage; });
}

std::optional<Setting> SettingsReader::take(std::string_view key) {
  auto node = settings_.extract(std::string(key));
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

std::map<std::string, Setting> SettingsReader::take_all(std::string_view prefix) {
  std::map<std::string, Setting> found;
  for (auto it = settings_.lower_bound(prefix);
       it != settings_.end() && it->first.starts_with(prefix);) {
    found.emplace(it->first.substr(prefix.size()), it->second);
    it = settings_.erase(it);
  }
  return found;
}

std::optional<Setting> SettingsReader::take_switch(std::string_view key) {
  std::optional<Setting> setting = take(key);
  if (!setting) return setting;
  const std::optional<bool> is_on = parse_boolean(setting->value);
  if (!is_on) refuse(*setting, "must be 0 or 1, not '", setting->value, "'");
  return *is_on ? setting : std::nullopt;
}

void SettingsReader::skip(const Setting& setting, const std::string& why) const {
  if (setting.source == kFlag || is_strict_) refuse(setting, "cannot be applied: ", why);
  reporter_.warn(concat(subject(setting), '=', setting.value, " is not applied: ", why));
}

std::string SettingsReader::backend_named(const std::string& name, const Setting& setting) const {
  const std::string lower = lower_case(name);
  for (const std::string_view spelling : {std::string_view(name), our_backend_name(lower)}) {
    if (available_.find(spelling) != nullptr) return std::string(spelling);
  }
  std::vector<std::string> names;
  for (const Backends::Entry& entry : available_.all()) names.push_back(entry.name);
  const std::string why = concat("there is no backend '", name, "'; there are ", join(names));
  if (setting.source == kFlag || is_strict_) refuse(setting, "cannot be applied: ", why);
  reporter_.warn(concat(subject(setting), ": ", why));
  return "";
}

std::vector<std::pair<std::string, std::string>> SettingsReader::pairs_in(
    const Setting& list, std::string_view left) const {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string_view item : setting_list(list.value)) {
    const size_t equals = item.find('=');
    if (equals == std::string::npos) refuse(list, "takes ", left, "=NAME, not '", item, "'");
    pairs.emplace_back(trim(item.substr(0, equals)), trim(item.substr(equals + 1)));
  }
  return pairs;
}

void SettingsReader::warn_of_the_rest() const {
  constexpr std::pair<std::string_view, std::string_view> kReasons[] = {
      {"CPU_MEMORY_PLANNER", "there is one planner"},
      {"GRAPH_DOT_DUMP", "it takes --dot FILE, with infer or profile"},
      {"INTERNAL_OUTPUT_ALLOC", "it concerns the C API"},
      {"MINMAX_DUMP", "`onecc quantize --save_min_max` records ranges"},
      {"TRACE_FILEPATH", "it takes --trace FILE, with infer or profile"},
      {"TRACING_MODE", "it takes --trace FILE, with infer or profile"},
      {"WORKSPACE_DIR", "a package does not choose where files go"}};
  for (const auto& [key, setting] : settings_) {
    const auto* known = std::ranges::find(kReasons, key, [](const auto& it) { return it.first; });
    if (known != std::end(kReasons) && parse_boolean(setting.value) == false) continue;
    reporter_.warn(
        concat(subject(setting), '=', setting.value, " is not applied: ",
               known != std::end(kReasons) ? known->second : "there is no such setting"));
  }
}

void SettingsReader::add_flag(const std::string& key, const std::string& flag,
                              const std::string& value) {
  settings_[key] = {kFlag, "--" + flag, value};
}

std::string SettingsReader::subject(const Setting& setting) const {
  if (setting.source == kFlag) return setting.spelling;
  return (setting.source == kPackage ? name_ + ": its setting " : "the environment's ") +
         setting.spelling;
}

std::vector<std::string> setting_list(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return letter == ';' || letter == '\n'; }, ',');
  return comma_list(text);
}

}  // namespace oned
