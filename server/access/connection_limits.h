#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/base/file.h"
#include "server/socket_id.h"
#include "server/task_thread.h"

namespace oned {

/// Counts the open connections, whichever server has them. For one thread.
class ConnectionLimits {
 public:
  struct Settings {
    size_t total = 0;
    size_t per_source = 0;
  };

  ConnectionLimits(Settings settings, TaskThread& timers) : settings_(settings), timers_(timers) {}

  /// Returns why the connection is one too many, or nothing. Such a one lasts a moment longer, for
  /// a health check or for its client to hear the reason. `source` names a user or an address.
  std::string admit(int connection, const std::string& source);

 private:
  void forget_closed(std::vector<SocketId>& sockets);
  std::string obstacle_for(const std::string& source);
  void end_soon(int connection);

  const Settings settings_;
  TaskThread& timers_;
  /// With some that have closed, which are looked for only at a limit.
  std::map<std::string, std::vector<SocketId>> by_source_;
  size_t count_ = 0;
  /// Copies of the latest that were too many.
  std::deque<std::shared_ptr<Descriptor>> surplus_;
};

}  // namespace oned
