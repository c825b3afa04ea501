#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/options/address.h"
#include "server/serving/serving.h"

namespace oned {

struct DaemonSettings {
  using Seconds = std::chrono::duration<double>;

  std::filesystem::path state_dir;
  std::vector<Address> addresses;
  std::optional<Address> http_address;
  std::vector<std::string> backends;
  const Backends* runtime = nullptr;
  Serving::Settings serving;
  /// Whether workers can say which of those run here.
  bool can_try_backends = false;
  int max_jobs = 1;
  uint64_t store_bytes = 0;
  /// How long accepted work may go on once the daemon is told to stop.
  Seconds grace{};
  /// How long a measurement waits for the other jobs to end.
  Seconds measure_wait{};
  /// Without it, the daemon stays however long it is idle.
  std::optional<Seconds> idle_limit;
};

/// Serves until it is told to stop or has been idle for long enough.
void run_daemon(const DaemonSettings& settings);

}  // namespace oned
