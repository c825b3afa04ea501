#include "core/base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace oned {

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Bytes map_file(const std::filesystem::path& path) { return map_file(path, path.string()); }

Bytes map_file(const std::filesystem::path& path, const std::string& name) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) fail_with_errno("cannot read " + name);
  require(S_ISREG(status.st_mode), "cannot read ", name, ": it is not a regular file");
  const auto size = static_cast<size_t>(status.st_size);
  limits::file_bytes.check(name + " has", size);
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) fail_with_errno("cannot map " + name);
  std::shared_ptr<void> owner(start, [size](void* mapping) { munmap(mapping, size); });
  return {std::move(owner), {static_cast<const std::byte*>(start), size}};
}

AtomicFile::AtomicFile(std::filesystem::path path) : path_(std::move(path)) {
  std::random_device random;
  temporary_ = path_.parent_path() / concat(".oned-", std::hex, random(), random(), ".tmp");
  file_ = Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file_) fail_with_errno("cannot write " + path_.string());
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_with_errno("cannot write " + path_.string());
    bytes = bytes.subspan(written);
  }
}

void AtomicFile::commit() {
  if (close(file_.release()) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0) {
    fail_with_errno("cannot write " + path_.string());
  }
  temporary_.clear();
}

void write_file(const std::filesystem::path& path, std::span<const std::byte> bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  write_file(path, std::as_bytes(std::span(text)));
}

}  // namespace oned
