#include "core/options/runtime_settings.h"

#include <algorithm>

#include "core/base/child_process.h"
#include "core/options/spelling.h"

namespace oned {

bool is_runtime_setting(std::string_view key) {
  constexpr std::string_view kKeys[] = {
      "BACKENDS",     "BF16_ENABLE",     "CPU_MEMORY_PLANNER", "ENABLE_LOG",
      "EXECUTOR",     "FP16_ENABLE",     "GRAPH_DOT_DUMP",     "INTERNAL_OUTPUT_ALLOC",
      "MINMAX_DUMP",  "NUM_THREADS",     "PROFILING_MODE",     "TRACE_FILEPATH",
      "TRACING_MODE", "USE_MMAPED_DATA", "USE_SCHEDULER",      "WORKSPACE_DIR"};
  return key.starts_with(kOperatorSettingPrefix) || std::ranges::count(kKeys, key) > 0;
}

std::map<std::string, std::string> runtime_settings_in_environment() {
  Environment settings = environment_of_this_process();
  std::erase_if(settings, [](const auto& entry) {
    return !is_runtime_setting(entry.first) || entry.second.empty();
  });
  return settings;
}

std::string_view our_backend_name(std::string_view name) {
  constexpr std::string_view kOnTheGpu[] = {"acl_cl", "gpu_cl"};
  constexpr std::string_view kOnTheCpu[] = {"acl_neon", "bcq", "ggml", "ruy", "xnnpack"};
  if (std::ranges::count(kOnTheGpu, name) > 0) return "opencl";
  return std::ranges::count(kOnTheCpu, name) > 0 ? "cpu" : name;
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = lower_case(text);
  for (const std::string_view on : {"1", "y", "yes", "true", "on"}) {
    if (word == on) return true;
  }
  for (const std::string_view off : {"0", "n", "no", "false", "off"}) {
    if (word == off) return false;
  }
  return std::nullopt;
}

}  // namespace oned
