#include "core/options/one_folders.h"

#include <algorithm>

#include "core/options/address.h"

namespace oned {

namespace fs = std::filesystem;

std::vector<fs::path> one_folders(std::string_view name) {
  return {configuration_dir() / name, program_path().parent_path().parent_path() / name,
          fs::path("/usr/share/one") / name};
}

std::vector<fs::path> find_below(const fs::path& folder, const fs::path& name) {
  using enum fs::directory_options;
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (fs::recursive_directory_iterator
           entry(folder, skip_permission_denied | follow_directory_symlink, unreadable),
       end;
       entry != end; entry.increment(unreadable)) {
    constexpr int kMaxDepth = 8;  // Links may form a loop.
    if (entry.depth() >= kMaxDepth) entry.disable_recursion_pending();
    if (entry->path().filename() == name) found.push_back(*entry);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace oned
