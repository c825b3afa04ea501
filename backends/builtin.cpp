#include "backends/builtin.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/dispatch.h"
#include "backends/opencl/opencl_backend.h"
#include "backends/plugin/plugin_backend.h"
#include "backends/plugin/plugin_folder.h"
#include "backends/reference/reference_backend.h"
#include "core/base/error.h"

namespace oned {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<Backends::Entry> installed_plugins() {
  const std::filesystem::path folder = plugin_folder();
  std::error_code unreadable;
  if (folder == kDefaultPluginFolder && !exists(folder, unreadable)) return {};
  try {
    // Each worker has a working folder of its own.
    require(folder.is_absolute(), "ONED_PLUGIN_DIR must be an absolute path");
    return find_plugins(folder);
  } catch (const Error& error) {
    std::cerr << "oned: warning: no plug-in is loaded: " << error.what() << '\n';
    return {};
  }
}

const cpu::KernelTable& chosen_instructions() {
  try {
    return cpu::native_table(variable("ONED_CPU_ISA"));
  } catch (const Error& error) {
    std::cerr << "oned: warning: ONED_CPU_ISA is not applied: " << error.what() << '\n';
    return cpu::native_table("");
  }
}

std::vector<Backends::Entry> spare_backends() {
  constexpr std::string_view kTaken[] = {"auto", "cpu", "opencl", "reference"};
  std::vector<Backends::Entry> spare = {
      {"opencl", make_opencl_backend({.device = variable("ONED_OPENCL_DEVICE")})}};
  for (Backends::Entry& plugin : installed_plugins()) {
    if (std::ranges::count(kTaken, plugin.name) == 0) {
      spare.push_back(std::move(plugin));
    } else {
      std::cerr << "oned: warning: the plug-in '" << plugin.name
                << "' is skipped: its name is taken\n";
    }
  }
  return spare;
}

}  // namespace

Backends builtin_backends() {
  return Backends({{"cpu", make_cpu_backend(chosen_instructions()), make_exact_cpu_backend()},
                   {"reference", make_reference_backend()}},
                  spare_backends());
}

const Backends& installed_backends() {
  static const Backends backends = builtin_backends();
  return backends;
}

}  // namespace oned
