#pragma once

#include <google/protobuf/message.h>

#include <atomic>
#include <chrono>

#include "client/channel.h"
#include "client/service/include/oned.h"

namespace oned::service {

struct Failure {
  oned_status status;
  std::string message;
  /// Whether the daemon lacks a region, as it does after a restart.
  bool lacks_region = false;
};

/// Calls to the daemon, which outlast its restarts. Thread-safe.
class Link {
 public:
  using Clock = std::chrono::system_clock;
  struct Terms {
    Clock::time_point deadline = Clock::time_point::max();
    /// Whether it may be sent again when it is not known to have arrived.
    bool is_repeatable = true;
  };

  explicit Link(const Address& address);

  /// `method` is a path, such as "/oned.v1.Daemon/GetStatus". Throws Failure.
  void call(const std::string& method, const google::protobuf::Message& request,
            google::protobuf::Message& response, const Terms& terms) const;

  std::atomic<uint32_t> patience_ms = 10'000;

 private:
  const std::string address_;
  const Channel channel_;
};

}  // namespace oned::service
