#include "server/durable.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/file.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

void sync_one(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file || fsync(file.get()) != 0) fail_with_errno("cannot write " + path.string());
}

}  // namespace

void sync_to_disk(const fs::path& path) {
  if (is_directory(path)) {
    for (const fs::path& entry : fs::recursive_directory_iterator(path)) sync_one(entry);
  }
  sync_one(path);
}

void write_durably(const fs::path& path, std::string_view text) {
  const fs::path next = concat(path.string(), ".new");
  write_file(next, text);
  sync_one(next);
  rename(next, path);
  sync_one(path.parent_path());
}

}  // namespace oned
