#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "client/login.h"

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace oned {

/// A daemon that has not answered a call or a ping for this long is given up.
constexpr std::chrono::milliseconds kSilenceLimit{8000};

/// gRPC's way to a daemon. It connects when it is first used.
class Channel {
 public:
  enum class Use { kJobs, kInference };

  Channel(const Address& address, Use use) : Channel(address, use, Login::for_daemon(address)) {}
  /// Fails if the token would leave this machine in the clear.
  Channel(const Address& address, Use use, const Login& login);

  /// Adds the token, if there is one.
  void authorize(grpc::ClientContext& context) const;

  const std::shared_ptr<grpc::Channel>& get() const { return channel_; }

 private:
  std::string authorization_;
  std::optional<SocketName> socket_name_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace oned
