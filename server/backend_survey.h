#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "server/workers.h"

namespace oned {
namespace v1 {
class DaemonStatus;
}

/// Finds out, once, which backends run here. A worker opens their drivers, so that none can harm
/// the daemon. Thread-safe.
class BackendSurvey {
 public:
  /// Without `workers`, all count as running.
  BackendSurvey(std::vector<std::string> names, const WorkerPool* workers)
      : names_(std::move(names)), workers_(workers) {}

  /// Also logs what it finds.
  void try_backends();
  /// Tries them first.
  std::vector<std::string> working();
  /// With what is known so far.
  void describe(v1::DaemonStatus& status) const;

 private:
  struct Finding {
    std::string device;
    std::string problem;
  };
  /// Goes on from the first without a finding, until one kills the worker or hangs.
  void try_in_worker();

  const std::vector<std::string> names_;
  const WorkerPool* workers_;
  std::mutex trying_;
  mutable std::mutex mutex_;
  /// For the first of the names.
  std::vector<Finding> findings_;
};

/// With '?' for other bytes. A driver's words go into fields that must be UTF-8.
std::string as_ascii(std::string text);

}  // namespace oned
