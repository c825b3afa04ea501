#pragma once

#include <filesystem>
#include <memory>

#include "core/base/file.h"
#include "server/activity.h"
#include "server/backend_survey.h"
#include "server/blob_store.h"
#include "server/caller.h"
#include "server/job_runner.h"

namespace oned {

class Gatekeeper;
class QueuedJobs;
class Serving;

/// Serves daemon.proto, queue.proto, inference.proto and health checks on the connections that it
/// is handed. Destroying it cancels the calls in progress and waits for them.
class RpcServer {
 public:
  struct Parts {
    Activity& activity;
    BlobStore& store;
    JobRunner& jobs;
    std::filesystem::path scratch;
    BackendSurvey& backends;
    Serving& serving;
    QueuedJobs& queued;
    Gatekeeper& keeper;
    /// For the status.
    std::string confinement;
  };

  explicit RpcServer(Parts parts);
  ~RpcServer();

  /// `connection` must not block.
  void serve(Descriptor connection, const Caller& caller);

  /// Fails health checks, then refuses new work.
  void start_draining();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace oned
