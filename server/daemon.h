#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "server/access/certificate.h"
#include "server/access/connection_limits.h"
#include "server/access/gatekeeper.h"
#include "server/serving/serving.h"

namespace oned {

struct DaemonSettings {
  using Seconds = std::chrono::duration<double>;

  std::filesystem::path state_dir;
  std::vector<Address> addresses;
  std::optional<Address> http_address;
  /// The group that may use its Unix sockets, or empty.
  std::string socket_group;
  TlsFiles tls;
  Gatekeeper::Settings access;
  ConnectionLimits::Settings connections;
  /// None if workers are not to be confined.
  std::optional<Sandbox> sandbox;

  std::vector<std::string> backends;
  const Backends* runtime = nullptr;
  /// Whether workers can say which of those run here.
  bool can_try_backends = false;
  Serving::Settings serving;

  /// Without its folders.
  JobRunner::Settings jobs;
  BlobStore::Limits store;
  size_t user_jobs = 0;
  int max_attempts = 1;
  Seconds retention{};
  std::optional<NatsSettings> farm;
  std::string worker_name;
  std::vector<std::string> labels;

  /// How long accepted work may go on once the daemon is told to stop.
  Seconds grace{};
  /// Without it, the daemon stays however long it is idle.
  std::optional<Seconds> idle_limit;
};

/// Serves until it is told to stop or has been idle for long enough.
void run_daemon(const DaemonSettings& settings);

}  // namespace oned
