#pragma once

#include "server/serving/served_version.h"

namespace oned {

/// Decides which versions are in memory: it opens them when they are asked for, and closes those
/// that are superseded or exceed the budget. Thread-safe.
class ModelLoader {
 public:
  struct Parts {
    Dispatcher& pool;
    TaskThread& timers;
    /// Where models are opened and closed, which takes long.
    TaskThread& chores;
    const WorkerPool& workers;
    /// Null if there is nothing to run models on in this process.
    const Backends* backends = nullptr;
    std::filesystem::path cache_folder;
    size_t budget_bytes = SIZE_MAX;
  };
  using Listing = std::function<std::shared_ptr<const ServedModels>()>;

  ModelLoader(Parts parts, Listing listing);

  /// Gives the version its lane. Fails if its description is unreadable.
  void prepare(const VersionPtr& version);
  /// Opens and warms it here, unless it is open. Fails if it cannot, or would never fit the budget.
  void load(const VersionPtr& version);
  /// Opens the current versions, as far as the budget goes, and logs those that fail.
  void load_listed();
  /// Call when the list has changed.
  void review();
  /// Call for each request, since buffers grow with the inputs.
  void note_use();

 private:
  struct Resident {
    VersionPtr version;
    size_t bytes;
    Request::Clock::time_point last_use;
    bool is_pinned;
    bool is_superseded;
  };

  /// The least recently used first.
  std::vector<Resident> residents() const;
  /// Returns whether `needed` more bytes fit now.
  bool make_room(size_t needed);
  void require_fit(const ServedVersion& version, size_t bytes) const;
  bool sweep();

  const Parts parts_;
  const Listing listing_;
  Sweeper sweeper_;
};

}  // namespace oned
