#include "server/scratch_folder.h"

#include <cstdlib>

#include "core/base/error.h"

namespace oned {

ScratchFolder::ScratchFolder(const std::filesystem::path& parent) {
  std::string name = parent / "XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail_with_errno("cannot write in " + parent.string());
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code left_for_the_next_start;
  remove_all(path_, left_for_the_next_start);
}

}  // namespace oned
