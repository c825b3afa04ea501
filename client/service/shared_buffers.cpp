#include "client/service/shared_buffers.h"

#include <fcntl.h>
#include <sys/acl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>

#include "core/base/error.h"
#include "proto/oned/v1/daemon.pb.h"
#include "proto/oned/v1/inference.pb.h"
#include "proto/oned/v1/inference_protocol.h"

namespace oned::service {
namespace {

/// A daemon that has gone has no regions, so it is not waited for.
constexpr std::chrono::seconds kUnregisterPatience{1};

std::string method(const char* name) { return concat(v1::kInferenceService, name); }

struct NamedObject {
  NamedObject() {
    std::random_device random;
    key = concat("/oned-", getpid(), '-', std::hex, random(), random());
    file = Descriptor(shm_open(key.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) fail_with_errno("cannot create shared memory");
  }
  NamedObject(const NamedObject&) = delete;
  NamedObject& operator=(const NamedObject&) = delete;
  ~NamedObject() { shm_unlink(key.c_str()); }

  void admit(uid_t user) const {
    const std::unique_ptr<void, int (*)(void*)> list(
        acl_from_text(concat("u::rw,u:", user, ":rw,g::-,m::rw,o::-").c_str()), acl_free);
    if (!list || acl_set_fd(file.get(), static_cast<acl_t>(list.get())) != 0) {
      fail_with_errno("cannot open shared memory to the daemon's user");
    }
  }

  std::string key;
  Descriptor file;
};

}  // namespace

SharedBuffers::~SharedBuffers() {
  while (!buffers_.empty()) free(buffers_.begin()->first);
}

std::byte* SharedBuffers::share(std::byte* start, Buffer& buffer, const Link::Terms& terms) const {
  v1::DaemonStatus daemon;
  link_.call("/oned.v1.Daemon/GetStatus", v1::GetStatusRequest(), daemon, terms);
  const NamedObject object;
  const int file = object.file.get();
  if (daemon.uid() != 0 && daemon.uid() != geteuid()) object.admit(daemon.uid());
  // All its pages at once, since a later fault in a full /dev/shm would be a SIGBUS.
  errno = posix_fallocate(file, 0, static_cast<off_t>(buffer.bytes));
  if (errno != 0) fail_with_errno("cannot allocate shared memory");
  for (size_t done = 0; start != nullptr && done < buffer.bytes;) {
    const ssize_t count = pwrite(file, start + done, buffer.bytes - done, static_cast<off_t>(done));
    if (count <= 0) fail_with_errno("cannot fill shared memory");
    done += count;
  }
  inference::Region region;
  region.set_name(object.key.substr(1));
  region.set_key(object.key);
  region.set_byte_size(buffer.bytes);
  inference::Nothing nothing;
  link_.call(method("SystemSharedMemoryRegister"), region, nothing, terms);
  void* mapped = mmap(start, buffer.bytes, PROT_READ | PROT_WRITE,
                      MAP_SHARED | (start != nullptr ? MAP_FIXED : 0), file, 0);
  if (mapped == MAP_FAILED) fail_with_errno("cannot map shared memory");
  buffer.region = region.name();
  return static_cast<std::byte*>(mapped);
}

void* SharedBuffers::create(size_t bytes) {
  Buffer buffer = {bytes};
  std::byte* start = share(nullptr, buffer, {});
  const std::lock_guard lock(mutex_);
  buffers_[start] = std::move(buffer);
  return start;
}

void SharedBuffers::free(void* start) noexcept {
  std::unique_lock lock(mutex_);
  const auto entry = buffers_.extract(static_cast<std::byte*>(start));
  lock.unlock();
  if (!entry) return;
  munmap(start, entry.mapped().bytes);
  try {
    inference::RegionChoice choice;
    choice.set_name(entry.mapped().region);
    inference::Nothing nothing;
    link_.call(method("SystemSharedMemoryUnregister"), choice, nothing,
               {Link::Clock::now() + kUnregisterPatience, /*is_repeatable=*/false});
  } catch (...) {  // NOLINT(bugprone-empty-catch): it goes with this process at the latest.
  }
}

std::optional<SharedBuffers::Place> SharedBuffers::find(const void* data, size_t bytes) const {
  const auto* first = static_cast<const std::byte*>(data);
  const std::lock_guard lock(mutex_);
  const auto after = buffers_.upper_bound(first);
  if (after == buffers_.begin()) return std::nullopt;
  const auto& [start, buffer] = *std::prev(after);
  const size_t offset = reinterpret_cast<uintptr_t>(first) - reinterpret_cast<uintptr_t>(start);
  if (offset > buffer.bytes || bytes > buffer.bytes - offset) return std::nullopt;
  return Place{buffer.region, offset};
}

void SharedBuffers::renew(const std::string& region, const Link::Terms& terms) {
  const std::lock_guard lock(mutex_);
  for (auto& [start, buffer] : buffers_) {
    if (buffer.region != region) continue;
    inference::RegionChoice choice;
    choice.set_name(region);
    inference::Regions known;
    try {
      link_.call(method("SystemSharedMemoryStatus"), choice, known, terms);
    } catch (const Failure& failure) {
      if (!failure.lacks_region) throw;
      share(start, buffer, terms);
    }
  }
}

}  // namespace oned::service
