#include "core/pipeline/run_settings.h"

#include <algorithm>
#include <charconv>

#include "core/base/lines.h"
#include "core/ops/registry.h"
#include "core/options/runtime_settings.h"
#include "core/options/spelling.h"
#include "core/pipeline/stored_tuning.h"
#include "core/runtime/backend.h"

namespace oned {
namespace {

constexpr int kMaxThreads = 1024;
constexpr std::string_view kAllOperators = "OP_BACKEND_ALLOPS";
constexpr std::string_view kOperatorMap = "OP_BACKEND_MAP";

std::string upper_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::toupper(letter & 0xff));
  return text;
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

struct Setting {
  enum class Source { kPackage, kEnvironment, kFlag };

  Source source;
  /// As the user wrote it: a key, or a flag.
  std::string spelling;
  std::string value;

  /// For reasons.
  std::string origin() const {
    if (source == Source::kFlag) return spelling;
    return spelling + (source == Source::kPackage ? " in the package" : " in the environment");
  }
};
using enum Setting::Source;

/// Merges the three sources by key, and takes out each setting as it is applied.
class SettingsReader {
 public:
  SettingsReader(const std::string& name, const Backends& available, bool is_strict,
                 Reporter& reporter)
      : name_(name), available_(available), is_strict_(is_strict), reporter_(reporter) {}

  void add(const std::map<std::string, std::string>& values, Setting::Source source) {
    for (const auto& [key, value] : values) {
      if (!trim(value).empty())
        settings_[upper_case(key)] = {source, key, std::string(trim(value))};
    }
  }

  void add_flags(const Options& options) {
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

  /// A backend that is named outranks the placement that a weaker source asks for.
  void resolve_conflicts() {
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

  std::optional<Setting> take(std::string_view key) {
    auto node = settings_.extract(std::string(key));
    return node ? std::optional(std::move(node.mapped())) : std::nullopt;
  }

  /// All whose keys start so, by the rest of the key.
  std::map<std::string, Setting> take_all(std::string_view prefix) {
    std::map<std::string, Setting> found;
    for (auto it = settings_.lower_bound(prefix);
         it != settings_.end() && it->first.starts_with(prefix);) {
      found.emplace(it->first.substr(prefix.size()), it->second);
      it = settings_.erase(it);
    }
    return found;
  }

  /// The setting, if it is on.
  std::optional<Setting> take_switch(std::string_view key) {
    std::optional<Setting> setting = take(key);
    if (!setting) return setting;
    const std::optional<bool> is_on = parse_boolean(setting->value);
    if (!is_on) refuse(*setting, "must be 0 or 1, not '", setting->value, "'");
    return *is_on ? setting : std::nullopt;
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Setting& setting, const Parts&... why) const {
    fail_as(setting.source == kPackage ? ErrorKind::kBadInput : ErrorKind::kUsage, subject(setting),
            ' ', why...);
  }

  /// A flag was typed for this very job, while the other sources may be meant for ONE.
  void skip(const Setting& setting, const std::string& why) const {
    if (setting.source == kFlag || is_strict_) refuse(setting, "cannot be applied: ", why);
    reporter_.warn(concat(subject(setting), '=', setting.value, " is not applied: ", why));
  }

  /// Empty, after a warning, if there is none of that name.
  std::string backend_named(const std::string& name, const Setting& setting) const {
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

  /// Of a list of LEFT=NAME.
  std::vector<std::pair<std::string, std::string>> pairs_in(const Setting& list,
                                                            std::string_view left) const {
    std::vector<std::pair<std::string, std::string>> pairs;
    for (const std::string_view item : setting_list(list.value)) {
      const size_t equals = item.find('=');
      if (equals == std::string::npos) refuse(list, "takes ", left, "=NAME, not '", item, "'");
      pairs.emplace_back(trim(item.substr(0, equals)), trim(item.substr(equals + 1)));
    }
    return pairs;
  }

  void warn_of_the_rest() const {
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

 private:
  void add_flag(const std::string& key, const std::string& flag, const std::string& value) {
    settings_[key] = {kFlag, "--" + flag, value};
  }

  std::string subject(const Setting& setting) const {
    if (setting.source == kFlag) return setting.spelling;
    return (setting.source == kPackage ? name_ + ": its setting " : "the environment's ") +
           setting.spelling;
  }

  const std::string& name_;
  const Backends& available_;
  bool is_strict_;
  Reporter& reporter_;
  std::map<std::string, Setting, std::less<>> settings_;
};

/// -1 and 0 leave the choice to us.
std::optional<int> read_threads(SettingsReader& reader) {
  const std::optional<Setting> setting = reader.take("NUM_THREADS");
  if (!setting) return std::nullopt;
  const std::optional<int> count = parse_number<int>(setting->value);
  if (!count || *count < -1 || *count > kMaxThreads) {
    reader.refuse(*setting, "must be a number from -1 to ", kMaxThreads, ", not '", setting->value,
                  "'");
  }
  return *count > 0 ? count : std::nullopt;
}

ExecutorKind read_executor(SettingsReader& reader) {
  using enum ExecutorKind;
  const std::optional<Setting> setting = reader.take("EXECUTOR");
  if (!setting) return kLinear;
  for (const ExecutorKind kind : {kLinear, kDataflow, kParallel}) {
    if (lower_case(setting->value) == lower_case(executor_name(kind))) return kind;
  }
  reader.refuse(*setting, "must be Linear, Dataflow or Parallel, not '", setting->value, "'");
}

bool read_bfloat16(SettingsReader& reader, const Backends& available) {
  const std::optional<Setting> setting = reader.take_switch("BF16_ENABLE");
  if (!setting) return false;
  const auto has_it = [](const Backends::Entry& entry) { return entry.backend->has_bfloat16(); };
  if (std::ranges::any_of(available.all(), has_it)) return true;
  reader.skip(*setting, "this CPU has no bfloat16 products");
  return false;
}

/// It changes nothing but the speed, so even --strict goes on without it.
Tuning read_tuning(SettingsReader& reader, const std::string& name, Reporter& reporter) {
  const std::optional<Setting> setting = reader.take("KERNEL_TUNING");
  try {
    return setting ? parse_tuning(setting->value) : Tuning();
  } catch (const Error& error) {
    reporter.warn(concat(name, ": its KERNEL_TUNING is not applied: ", error.what()));
    return {};
  }
}

bool is_kind(const std::string& kind, std::span<const Node* const> operators) {
  const auto names_it = [&](std::string_view name) {
    return std::ranges::count(RulePlacer::kinds_of(name), kind) > 0;
  };
  return std::ranges::any_of(operators,
                             [&](const Node* node) { return names_it(node->op.name()); }) ||
         std::ranges::any_of(all_operators(), [&](const OpDef* op) { return names_it(op->name); });
}

/// Null if there are none.
std::shared_ptr<const RulePlacer> read_rules(SettingsReader& reader, const Model& model) {
  const std::vector<const Node*> operators = numbered_operators(model);
  auto rules = std::make_shared<RulePlacer>();
  if (const std::optional<Setting> map = reader.take(kOperatorMap)) {
    for (const auto& [index, name] : reader.pairs_in(*map, "INDEX")) {
      const std::optional<size_t> number = parse_number<size_t>(index);
      if (!number || *number >= operators.size()) {
        reader.refuse(*map, "names operator '", index, "', but the model's ", operators.size(),
                      " are numbered from 0");
      }
      const std::string backend = reader.backend_named(name, *map);
      if (!backend.empty()) rules->by_operator[operators[*number]] = {backend, map->origin()};
    }
  }
  for (const auto& [kind, setting] : reader.take_all(kOperatorSettingPrefix)) {
    if (!is_kind(kind, operators)) {
      reader.skip(setting, "there is no such kind of operator");
    } else if (const std::string backend = reader.backend_named(setting.value, setting);
               !backend.empty()) {
      rules->by_kind[kind] = {backend, setting.origin()};
    }
  }
  return rules->by_operator.empty() && rules->by_kind.empty() ? nullptr : rules;
}

/// As in ONE, that is the first that loads.
std::optional<Choice> first_working(const std::vector<std::string>& names, const Setting& setting,
                                    const Backends& available) {
  for (const std::string& name : names) {
    try {
      available.find(name)->backend->identity();
      return Choice{name, setting.origin()};
    } catch (const Error&) {
      continue;
    }
  }
  // Its operators fall back, with the reason.
  return names.empty() ? std::nullopt : std::optional(Choice{names.front(), setting.origin()});
}

}  // namespace

RunSettings::RunSettings(const Step& step, const std::string& name, const LoadedModel& loaded,
                         const Backends& available, Reporter& reporter)
    : strict(step.options.has("strict")) {
  SettingsReader reader(name, available, strict, reporter);
  reader.add(loaded.settings, kPackage);
  reader.add(step.environment, kEnvironment);
  reader.add_flags(step.options);
  reader.resolve_conflicts();

  threads = read_threads(reader);
  executor = read_executor(reader);
  float16 = reader.take_switch("FP16_ENABLE").has_value();
  bfloat16 = read_bfloat16(reader, available);
  tuning = read_tuning(reader, name, reporter);
  logs = reader.take_switch("ENABLE_LOG").has_value();
  reader.take_switch("USE_MMAPED_DATA");  // Weights are always mapped.
  use_scheduler = reader.take_switch("USE_SCHEDULER").has_value();
  if (const std::optional<Setting> profiling = reader.take_switch("PROFILING_MODE")) {
    if (!use_scheduler || executor != ExecutorKind::kDataflow) {
      reader.refuse(*profiling,
                    "needs USE_SCHEDULER=1 and EXECUTOR=Dataflow, as in ONE; "
                    "`onecc profile --backends A,B` needs neither");
    }
    records_times = true;
  }
  const std::optional<Setting> list = reader.take("BACKENDS");
  for (const std::string& item : setting_list(list ? list->value : "")) {
    const std::string backend = reader.backend_named(item, *list);
    if (!backend.empty() && std::ranges::count(listed, backend) == 0) listed.push_back(backend);
  }
  const bool lists_to_measure = step.options.has("backends") && step.command != "infer";
  records_times = (records_times || lists_to_measure) && step.command != "bench";

  if (use_scheduler) {
    for (const auto& [kind, setting] : reader.take_all(kOperatorSettingPrefix)) {
      reader.skip(setting, "the scheduler places the operators");
    }
  } else {
    const std::optional<Setting> all = reader.take(kAllOperators);
    const bool list_chooses = list && !lists_to_measure;
    if (all && !(list_chooses && list->source > all->source)) {
      const std::string backend = reader.backend_named(all->value, *all);
      if (!backend.empty()) default_backend = {backend, all->origin()};
    }
    if (list_chooses && !default_backend) default_backend = first_working(listed, *list, available);
    rules = read_rules(reader, loaded.model);
  }
  reader.warn_of_the_rest();
}

std::vector<std::string> setting_list(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return letter == ';' || letter == '\n'; }, ',');
  return comma_list(text);
}

std::string_view executor_name(ExecutorKind executor) {
  constexpr std::string_view kNames[] = {"Linear", "Dataflow", "Parallel"};
  return kNames[static_cast<int>(executor)];
}

}  // namespace oned
