#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <mutex>

#include "core/base/error.h"
#include "server/message_socket.h"
#include "server/sandbox.h"
#include "server/scratch_folder.h"

namespace oned {

namespace v1 {
class Assignment;
}

/// A process that serves one job, with a folder and a process group of its own. Both end with
/// this object.
class Worker {
 public:
  Worker(const std::filesystem::path& program, const std::filesystem::path& scratch);
  ~Worker() { end(); }

  pid_t pid() const { return pid_; }
  const std::filesystem::path& folder() const { return folder_.path(); }
  MessageSocket& socket() { return socket_; }

  /// What it has in memory, without the files that it maps.
  uint64_t resident_bytes() const;
  /// From now on, its threads run only on a core that nothing else wants.
  void yield_to_others() const;
  /// Kills what is left of its process group, and waits for it.
  void end();
  /// Ends a worker that has hung up, and says how it died and what it wrote to standard error.
  /// A retry may help one that was killed, but not one that crashed.
  Error obituary();

 private:
  ScratchFolder folder_;
  MessageSocket socket_;
  pid_t pid_ = 0;
  bool ended_ = false;
  int wait_status_ = 0;
};

/// Keeps a worker spawned ahead, so that a job need not wait for a program to load. Thread-safe.
class WorkerPool {
 public:
  /// Without a sandbox, workers are not confined.
  WorkerPool(std::filesystem::path program, std::filesystem::path scratch,
             const Sandbox* sandbox = nullptr);

  /// Says in the assignment what its worker may reach. It may write in its cache folder.
  void confine(v1::Assignment& assignment, bool has_devices) const;

  std::unique_ptr<Worker> take();
  /// One that leaves the spare for the next job.
  std::unique_ptr<Worker> spawn() const { return std::make_unique<Worker>(program_, scratch_); }
  /// Call when a job ends: at its start, the new process would disturb its measurements.
  void replenish();

 private:
  const std::filesystem::path program_;
  const std::filesystem::path scratch_;
  const Sandbox* const sandbox_;
  std::mutex mutex_;
  std::unique_ptr<Worker> spare_;
};

}  // namespace oned
