#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>

#include "core/base/error.h"
#include "core/base/file.h"

namespace oned {

/// Hands a regular file to `consume` as strings of at most `chunk_bytes`, which it may swap for its
/// own. Unlike a mapping, this keeps little in memory, and survives a file that another program
/// cuts short.
template <class Consume>
void read_in_chunks(const std::filesystem::path& path, size_t chunk_bytes, const Consume& consume) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) fail_with_errno("cannot read " + path.string());
  require(S_ISREG(status.st_mode), "cannot read ", path.string(), ": it is not a regular file");
  const size_t size = std::clamp<size_t>(status.st_size, 1, chunk_bytes);
  for (std::string buffer;;) {
    buffer.resize(size);
    const ssize_t count = read(file.get(), buffer.data(), size);
    if (count == 0) return;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno("cannot read " + path.string());
    buffer.resize(count);
    consume(buffer);
  }
}

}  // namespace oned
