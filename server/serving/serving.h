#pragma once

#include "server/access/audit_log.h"
#include "server/activity.h"
#include "server/serving/repository.h"
#include "server/serving/sequences.h"
#include "server/serving/shared_regions.h"

namespace oned {

/// All that the daemon has for serving models, whatever the protocol.
class Serving {
 public:
  struct Settings {
    int threads = 1;
    size_t budget_bytes = SIZE_MAX;
    size_t request_bytes = size_t{1} << 30;
    /// Empty for none.
    std::filesystem::path repository;
  };
  struct Parts {
    Activity& activity;
    BlobStore& store;
    const WorkerPool& workers;
    JobRunner& jobs;
    AuditLog& audit;
    const Backends* backends;
    std::filesystem::path models_folder;
    std::filesystem::path cache_folder;
    std::filesystem::path scratch;
  };

  Serving(const Parts& parts, Settings its_settings);
  /// No request may be under way.
  ~Serving();

  /// Returns when the repository's are loaded. Those that were served before follow, and their
  /// requests wait for them.
  void load_models();

  const Settings settings;
  Activity& activity;
  JobRunner& jobs;
  AuditLog& audit;
  /// For what is due at a time, and takes none.
  TaskThread timers{"timers"};
  TaskThread chores{"chores"};
  /// For calls that block.
  TaskThread slow_calls{"slow calls"};
  Dispatcher pool;
  Sequences sequences{chores};
  SharedRegions regions{chores};
  ModelRegistry registry;
  Repository repository;
  /// Of the requests that named no served model, or came while the daemon drained.
  std::atomic<uint64_t> stray_requests = 0;
};

}  // namespace oned
