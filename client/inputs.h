#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "core/options/invocation.h"
#include "core/outline/outline.h"
#include "proto/oned/v1/daemon.pb.h"

namespace oned {

struct LocalBlob {
  std::filesystem::path path;
  uint64_t size = 0;
};

/// A step as the daemon takes it, and where its files' contents lie here, by digest.
struct Submission {
  v1::RunRequest request;
  std::map<std::string, LocalBlob> blobs;
  /// A blob that stands in for the user's model.
  std::optional<MemoryFile> outline;
};

/// Finds and hashes every file that the step reads, but for those that the `earlier` steps of its
/// queued job will make. `daemon_status` is asked only if a file may be too large for the daemon.
Submission make_submission(const Invocation& invocation,
                           const std::function<v1::DaemonStatus()>& daemon_status,
                           std::span<const Invocation> earlier = {});

v1::CacheUse cache_use_of(const Arguments& arguments);

}  // namespace oned
