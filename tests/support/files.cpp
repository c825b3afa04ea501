#include "tests/support/files.h"

#include <cstdlib>

#include "core/base/error.h"

namespace oned {

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "oned-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail_with_errno("cannot create " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path source_folder() { return ONED_SOURCE_DIR; }

std::filesystem::path shared_folder() { return source_folder().parent_path() / "shared"; }

}  // namespace oned
