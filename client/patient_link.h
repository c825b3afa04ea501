#pragma once

#include "client/queries.h"

namespace oned {

/// A connection that comes back by itself, for as long as the command's --retry_seconds allow.
class PatientLink {
 public:
  PatientLink(const Query& query, double default_seconds);

  /// Calls `body` again while it fails as unavailable.
  void run(const std::function<void(Connection&)>& body);

 private:
  const Query& query_;
  const std::chrono::duration<double> patience_;
  /// An address that has never answered is more likely a slip than a daemon in trouble.
  bool is_worth_waiting_for_;
  std::optional<Connection> connection_;
};

}  // namespace oned
