#include "client/driver_search.h"

#include <unistd.h>

#include <sstream>

#include "core/base/text.h"
#include "core/options/invocation.h"
#include "core/options/one_folders.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

bool is_program(const fs::path& path) {
  std::error_code unreadable;
  return is_regular_file(path, unreadable) && access(path.c_str(), X_OK) == 0;
}

std::string search_path(const Environment& environment) {
  return environment.contains("PATH") ? environment.at("PATH") : "/usr/bin:/bin";
}

}  // namespace

std::optional<fs::path> find_in_path(const std::string& name, const Environment& environment) {
  std::istringstream folders(search_path(environment));
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path path = fs::path(folder.empty() ? "." : folder) / name;
    if (is_program(path)) return absolute(path);
  }
  return std::nullopt;
}

std::optional<fs::path> find_driver_here(const std::string& name, const Environment& environment) {
  if (name.find('/') != std::string::npos)
    return is_program(user_path(name)) ? std::optional(user_path(name)) : std::nullopt;
  for (const fs::path& folder : one_folders("bin")) {
    if (is_program(folder / name)) return folder / name;
  }
  for (const fs::path& folder : one_folders("backends")) {
    for (const fs::path& path : find_below(folder, name)) {
      if (is_program(path)) return path;
    }
  }
  return find_in_path(name, environment);
}

std::string driver_places(const Environment& environment) {
  std::string text;
  for (const fs::path& folder : one_folders("bin")) text += "\n  in " + folder.string();
  for (const fs::path& folder : one_folders("backends")) text += "\n  below " + folder.string();
  return text + "\n  in the PATH, " + search_path(environment);
}

}  // namespace oned
