#pragma once

#include <vector>

#include "core/base/file.h"
#include "server/caller.h"
#include "server/task_thread.h"

namespace oned {

/// A part of a client's POSIX shared memory object. It is never mapped: its owner could shrink it
/// into a SIGBUS.
struct SharedRegion {
  std::string name;
  std::string key;
  uint64_t offset = 0;
  uint64_t size = 0;
  bool is_writable = false;
  Descriptor object{};
  /// The process that it ends with, if that is known.
  Descriptor process{};
};

/// Where a tensor lies in a region, which it keeps open. Each call refuses an object that has
/// shrunk.
struct SharedRange {
  std::shared_ptr<const SharedRegion> region;
  uint64_t offset = 0;
  uint64_t size = 0;

  void read(std::span<std::byte> target) const;
  void write(std::span<const std::byte> source) const;
};

/// The registered regions. Each user has names of their own. Thread-safe.
class SharedRegions {
 public:
  /// For each user.
  static constexpr size_t kLimit = 256;

  explicit SharedRegions(TaskThread& chores) : sweeper_(chores, [this] { return sweep(); }) {}

  /// Takes the name, key, offset and size from `region`. Refuses a caller on another machine, and
  /// an object that the caller's own user could not open.
  void add(const Caller& caller, SharedRegion region);
  /// An empty name stands for all.
  void remove(const Caller& caller, const std::string& name);
  std::vector<std::shared_ptr<const SharedRegion>> list(const Caller& caller,
                                                        const std::string& name);

  SharedRange range(const Caller& caller, const std::string& name, uint64_t offset, uint64_t size);

 private:
  using Regions = std::map<std::string, std::shared_ptr<const SharedRegion>>;

  /// Drops those whose process has ended.
  bool sweep();

  std::mutex mutex_;
  /// By caller, and by the user of this machine, whose rights the regions were opened with.
  std::map<std::pair<std::string, std::optional<uid_t>>, Regions> by_user_;
  Sweeper sweeper_;
};

}  // namespace oned
