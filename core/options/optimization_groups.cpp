#include "core/options/optimization_groups.h"

#include <cstdlib>
#include <vector>

#include "core/base/error.h"
#include "core/options/invocation.h"

namespace oned {

namespace fs = std::filesystem;

/// The user's own, this installation's, and those of an installed ONE.
static std::vector<fs::path> group_folders() {
  const char* configured = std::getenv("XDG_CONFIG_HOME");
  const fs::path config = configured && *configured ? configured : user_path("~/.config");
  std::error_code unreadable;
  const fs::path prefix =
      fs::read_symlink("/proc/self/exe", unreadable).parent_path().parent_path();
  return {config / "oned/optimization", prefix / "optimization", "/usr/share/one/optimization"};
}

std::optional<fs::path> find_optimization_group(const std::string& name) {
  if (name.find_first_of(" \t/") != std::string::npos) {
    fail_as(ErrorKind::kUsage, "a group's name cannot hold a blank or a slash: 'O", name, "'");
  }
  std::vector<std::string> tried;
  for (const fs::path& folder : group_folders()) {
    fs::path file = folder / concat("O", name, ".cfg");
    if (std::error_code unreadable; exists(file, unreadable)) return file;
    tried.push_back(folder);
  }
  if (name == "1") return std::nullopt;
  fail_as(ErrorKind::kUsage, "there is no optimization group O", name, ": O1 is built in, and O",
          name, ".cfg is in none of ", join(tried));
}

}  // namespace oned
