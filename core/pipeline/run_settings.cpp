#include "core/pipeline/run_settings.h"

#include <algorithm>

#include "core/ops/registry.h"
#include "core/options/numbers.h"
#include "core/options/runtime_settings.h"
#include "core/options/spelling.h"
#include "core/pipeline/settings_reader.h"
#include "core/pipeline/stored_tuning.h"
#include "core/runtime/backend.h"

namespace oned {
namespace {

constexpr int kMaxThreads = 1024;
constexpr std::string_view kOperatorMap = "OP_BACKEND_MAP";

using enum Setting::Source;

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

std::string_view executor_name(ExecutorKind executor) {
  constexpr std::string_view kNames[] = {"Linear", "Dataflow", "Parallel"};
  return kNames[static_cast<int>(executor)];
}

}  // namespace oned
