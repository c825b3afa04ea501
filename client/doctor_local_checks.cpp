#include <unistd.h>

#include "client/doctor_checks.h"
#include "client/driver_search.h"
#include "core/base/environment_variable.h"
#include "core/base/error.h"
#include "core/base/table.h"
#include "core/options/runtime_settings.h"

namespace oned {
namespace {

namespace fs = std::filesystem;
using enum Finding::Level;

/// Below the first, hardly a model fits. Below the second, a large one's stages do not.
constexpr uintmax_t kLeastFreeBytes = 50'000'000, kAmpleFreeBytes = 1'000'000'000;

}  // namespace

std::optional<Address> chosen_address(const std::string& server) {
  const std::optional<Address> named = named_address(server);
  return named ? named : system_address();
}

Finding check_login(const std::string& server) {
  const std::string token = environment_variable("ONED_TOKEN").empty()
                                ? ""
                                : "; $ONED_TOKEN is set, and serves for TCP and TLS";
  std::optional<Login> login;
  try {
    login = Login::stored();
  } catch (const Error& error) {
    return {"login", kProblem, error.what(), "run `onecc logout`, and log in again"};
  }
  if (!login) return {"login", kOk, "none is stored" + token};
  const fs::perms shared = fs::perms::group_read | fs::perms::others_read;
  if ((status(Login::file()).permissions() & shared) != fs::perms::none) {
    return {"login", kWarning, "the file with your token is not private",
            "chmod 600 " + Login::file().string()};
  }
  const std::string named = server.empty() ? environment_variable("ONED_ADDRESS") : server;
  if (named.empty() ? environment_variable("ONED_STATE_DIR").empty() : named == login->address)
    return {"login", kOk, concat("stored for ", login->address, token)};
  return {"login", kWarning,
          concat("stored for ", login->address, ", but another daemon is chosen", token),
          "to use it, leave out --server, and unset ONED_ADDRESS and ONED_STATE_DIR"};
}

Finding check_address(const std::string& server) {
  try {
    const std::optional<Address> named = chosen_address(server);
    if (!named) {
      return {"address", kOk,
              concat(default_address(default_state_dir()).text(), ", your own daemon's, since ",
                     environment_variable("ONED_STATE_DIR").empty() ? "no other is named"
                                                                    : "$ONED_STATE_DIR is set")};
    }
    const char* source = !server.empty()                                 ? "--server"
                         : !environment_variable("ONED_ADDRESS").empty() ? "$ONED_ADDRESS"
                         : Login::stored()                               ? "`onecc login`"
                                           : "the system's installation";
    return {"address", kOk, concat(named->text(), ", from ", source)};
  } catch (const Error& error) {
    return {"address", kProblem, error.what(), "correct --server, $ONED_ADDRESS or the login"};
  }
}

Finding check_state_directory() {
  constexpr char kCheck[] = "state directory";
  const fs::path state = default_state_dir();
  std::error_code error;
  fs::path nearest = state;
  while (!exists(nearest, error) && nearest.has_relative_path()) nearest = nearest.parent_path();
  if (!is_directory(nearest, error) || access(nearest.c_str(), W_OK | X_OK) != 0) {
    return {kCheck, kProblem, nearest.string() + " is no folder that you may write in",
            "set ONED_STATE_DIR to one"};
  }
  const uintmax_t free = space(nearest, error).available;
  if (error) return {kCheck, kProblem, error.message(), "set ONED_STATE_DIR to another folder"};
  const std::string detail = concat(state.string(), ", with ",
                                    with_decimals(static_cast<double>(free) / 1e9, 2), " GB free");
  if (free >= kAmpleFreeBytes) return {kCheck, kOk, detail};
  return {kCheck, free < kLeastFreeBytes ? kProblem : kWarning, detail,
          "make room with `onecc gc --older_than_days 0`, or set ONED_STATE_DIR to a larger disk"};
}

Finding check_path() {
  const fs::path self = program_path();
  const Environment environment = environment_of_this_process();
  std::vector<std::string> strangers;
  for (const Command& command : commands()) {
    if (command.is_internal) continue;
    const auto found =
        find_in_path(command.name.empty() ? "onecc" : command.section(), environment);
    std::error_code unreadable;
    if (found && !equivalent(*found, self, unreadable)) strangers.push_back(*found);
  }
  const std::string remedy = concat("put ", self.parent_path().string(), " first on PATH");
  if (!strangers.empty()) {
    return {
        "PATH", kWarning,
        "these names run another program than this onecc, such as ONE's:\n" + join(strangers, "\n"),
        remedy + ", or remove the other"};
  }
  if (!find_in_path("onecc", environment)) return {"PATH", kWarning, "onecc is not on it", remedy};
  return {"PATH", kOk, "no other program has the name onecc or one of ONE's names"};
}

Finding check_environment() {
  std::map<std::string, std::string> settings = runtime_settings_in_environment();
  // A daemon that onecc starts inherits these.
  for (const char* name : {"ONED_CPU_ISA", "ONED_OPENCL_DEVICE", "ONED_PLUGIN_DIR"}) {
    if (!environment_variable(name).empty()) settings[name] = environment_variable(name);
  }
  if (settings.empty()) return {"environment", kOk, "it has no setting of the runtime"};
  std::string detail = "these change how models run:";
  for (const auto& [key, value] : settings) detail += concat('\n', key, '=', value);
  return {"environment", kWarning, detail, "unset those that you do not mean"};
}

}  // namespace oned
