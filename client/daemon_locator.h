#pragma once

#include <optional>
#include <string>

#include "client/connection.h"

namespace oned {

/// Finds the daemon: the one that the user names, or else the system's, or else their own, which it
/// starts as needed.
class DaemonLocator {
 public:
  struct Found {
    Connection connection;
    v1::DaemonStatus status;
  };

  /// `server` is the value of --server. See named_address() for an empty one.
  explicit DaemonLocator(std::string server) : server_(std::move(server)) {}

  /// Starts nothing. Nothing if the user's own daemon does not run; any other must.
  std::optional<Found> find() const;

  /// A daemon that speaks our protocol. If the user's own is draining, this waits for a new one.
  Found find_for_work() const;

  /// A daemon that speaks our protocol, even if it is draining.
  Found find_or_start() const;

 private:
  /// None stands for the user's own.
  const std::optional<Address>& other_address() const;
  Found start_own() const;

  std::string server_;
  /// Chosen once, so that a command stays with its daemon while that restarts.
  mutable std::optional<std::optional<Address>> other_address_;
};

}  // namespace oned
