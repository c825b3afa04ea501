#include "server/serving/shared_regions.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "proto/oned/v1/inference_protocol.h"
#include "server/refusal.h"

namespace oned {
namespace {

bool is_member(uid_t user, gid_t group) {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> strings(1 << 16);
  getpwuid_r(user, &entry, strings.data(), strings.size(), &found);
  std::vector<gid_t> groups(1024);
  int count = static_cast<int>(groups.size());
  if (found == nullptr || getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count) < 0) {
    return false;
  }
  return std::count(groups.begin(), groups.begin() + count, group) > 0;
}

/// As the bits for others in a mode.
mode_t rights_of(uid_t user, int object, const struct stat& status) {
  if (user == 0) return S_IROTH | S_IWOTH;
  if (user == status.st_uid) return status.st_mode >> 6;
  // With an access list, the mode no longer says who may do what.
  if (fgetxattr(object, "system.posix_acl_access", nullptr, 0) > 0) return 0;
  return is_member(user, status.st_gid) ? status.st_mode >> 3 : status.st_mode;
}

void open_object(SharedRegion& region, uid_t user) {
  require_valid(region.key.find('\0') == std::string::npos, "the key has a zero byte");
  // Without O_NONBLOCK, a named pipe would wait for its other end.
  const auto open_as = [&](int access) {
    return Descriptor(shm_open(region.key.c_str(), access | O_NONBLOCK | O_CLOEXEC, 0));
  };
  region.object = open_as(O_RDWR);
  region.is_writable = static_cast<bool>(region.object);
  if (!region.object && errno == EACCES) region.object = open_as(O_RDONLY);
  struct stat status{};
  if (!region.object || fstat(region.object.get(), &status) != 0) {
    refuse(errno == EACCES ? Code::kDenied : Code::kInvalid,
           "the daemon cannot open the shared memory object '", region.key,
           "': ", std::generic_category().message(errno));
  }
  const mode_t rights = rights_of(user, region.object.get(), status);
  if (!S_ISREG(status.st_mode) || (rights & S_IROTH) == 0) {
    refuse(Code::kDenied, "user ", user, " may not open the shared memory object '", region.key,
           "'");
  }
  region.is_writable &= (rights & S_IWOTH) != 0;
  const auto size = static_cast<uint64_t>(status.st_size);
  require_valid(region.offset <= size && region.size <= size - region.offset, region.size,
                " bytes at offset ", region.offset, " do not lie within the ", size, " of '",
                region.key, "'");
}

bool has_ended(const Descriptor& process) {
  pollfd request = {.fd = process.get(), .events = POLLIN};
  return process && poll(&request, 1, 0) > 0;
}

[[noreturn]] void refuse_unknown(const std::string& name) {
  throw Refusal(Code::kNotFound, concat("there is no shared memory region '", name, "'"),
                v1::kRegionIsUnknown);
}

[[noreturn]] void refuse_shrunk(const SharedRegion& region) {
  refuse(Code::kInvalid, "the shared memory of region '", region.name,
         "' has shrunk, or has no room left");
}

}  // namespace

void SharedRange::read(std::span<std::byte> target) const {
  for (uint64_t at = region->offset + offset; !target.empty();) {
    const ssize_t count = pread(region->object.get(), target.data(), target.size(), at);
    if (count <= 0) refuse_shrunk(*region);
    target = target.subspan(count);
    at += count;
  }
}

void SharedRange::write(std::span<const std::byte> source) const {
  uint64_t at = region->offset + offset;
  struct stat status{};
  if (fstat(region->object.get(), &status) != 0 ||
      std::cmp_less(status.st_size, at + source.size())) {
    refuse_shrunk(*region);
  }
  while (!source.empty()) {
    const ssize_t count = pwrite(region->object.get(), source.data(), source.size(), at);
    if (count <= 0) refuse_shrunk(*region);
    source = source.subspan(count);
    at += count;
  }
}

void SharedRegions::add(const Caller& caller, SharedRegion region) {
  require_valid(!region.name.empty(), "a region needs a name");
  const std::optional<uid_t> user = caller.peer.uid();
  if (!user) refuse(Code::kDenied, "shared memory is for clients on the daemon's machine");
  open_object(region, *user);
  region.process = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, caller.peer.pid, 0)));
  sweep();  // An app that has restarted uses its names again at once.
  const std::lock_guard lock(mutex_);
  Regions& regions = by_user_[{caller.user, user}];
  if (regions.contains(region.name)) {
    refuse(Code::kExists, "region '", region.name, "' is registered already");
  }
  if (regions.size() >= kLimit) {
    refuse(Code::kExhausted, "you have ", kLimit, " regions, which is the limit");
  }
  if (region.process) sweeper_.start();
  const std::string name = region.name;
  regions[name] = std::make_shared<SharedRegion>(std::move(region));
}

void SharedRegions::remove(const Caller& caller, const std::string& name) {
  const std::optional<uid_t> user = caller.peer.uid();
  const std::lock_guard lock(mutex_);
  std::erase_if(by_user_[{caller.user, user}],
                [&](const auto& item) { return name.empty() || item.first == name; });
}

std::vector<std::shared_ptr<const SharedRegion>> SharedRegions::list(const Caller& caller,
                                                                     const std::string& name) {
  const std::optional<uid_t> user = caller.peer.uid();
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<const SharedRegion>> found;
  for (const auto& [its_name, region] : by_user_[{caller.user, user}]) {
    if (name.empty() || its_name == name) found.push_back(region);
  }
  if (!name.empty() && found.empty()) refuse_unknown(name);
  return found;
}

SharedRange SharedRegions::range(const Caller& caller, const std::string& name, uint64_t offset,
                                 uint64_t size) {
  const std::optional<uid_t> user = caller.peer.uid();
  const std::lock_guard lock(mutex_);
  const Regions& regions = by_user_[{caller.user, user}];
  const auto found = regions.find(name);
  if (found == regions.end()) refuse_unknown(name);
  const uint64_t room = found->second->size;
  require_valid(offset <= room && size <= room - offset, size, " bytes at offset ", offset,
                " do not lie within the ", room, " of region '", name, "'");
  return {found->second, offset, size};
}

bool SharedRegions::sweep() {
  const std::lock_guard lock(mutex_);
  bool has_more = false;
  for (auto& [user, regions] : by_user_) {
    std::erase_if(regions, [](const auto& item) { return has_ended(item.second->process); });
    for (const auto& [name, region] : regions) has_more |= static_cast<bool>(region->process);
  }
  return has_more;
}

}  // namespace oned
