#include "client/environment.h"

#include "core/base/error.h"
#include "core/options/runtime_settings.h"

namespace oned {
namespace {

void request_files(Invocation& step) {
  const auto take = [&](const char* key) {
    const auto setting = step.environment.extract(key);
    return setting ? setting.mapped() : "";
  };
  const auto is_on = [&](const char* key) {
    const std::string value = take(key);
    const std::optional<bool> on = value == "2" ? true : parse_boolean(value.empty() ? "0" : value);
    if (!on)
      fail_as(ErrorKind::kUsage, "the environment's ", key, " must be 0 or 1, not '", value, "'");
    return *on;
  };
  const auto request = [&](const char* option, const std::string& path) {
    if (!step.arguments.has(option)) step.arguments.set(*step.command->find_option(option), path);
  };
  const std::filesystem::path workspace = take("WORKSPACE_DIR");
  if (const std::string stem = take("TRACE_FILEPATH"); !stem.empty())
    request("trace", stem + ".chrome.json");
  if (is_on("TRACING_MODE")) request("trace", workspace / "trace.chrome.json");
  if (is_on("GRAPH_DOT_DUMP")) request("dot", workspace / "graph.dot");
}

}  // namespace

void add_environment(Invocation& step) {
  const Command& command = *step.command;
  if (command.name == "driver") return;
  std::erase_if(step.environment,
                [](const auto& entry) { return !is_runtime_setting(entry.first); });
  if (command.find_option("backend") == nullptr && command.name != "bench") {
    return step.environment.clear();
  }
  step.environment.merge(runtime_settings_in_environment());
  if (command.find_option("trace") != nullptr) request_files(step);
}

}  // namespace oned
