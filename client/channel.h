#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "core/options/address.h"

namespace grpc {
class Channel;
}

namespace oned {

/// A daemon that has not answered a call or a ping for this long is given up.
constexpr std::chrono::milliseconds kSilenceLimit{8000};

/// `given`, or else $ONED_ADDRESS. None if both are empty.
std::optional<Address> named_address(const std::string& given);

/// gRPC's way to a daemon. It connects when it is first used.
class Channel {
 public:
  enum class Use { kJobs, kInference };

  Channel(const Address& address, Use use);

  const std::shared_ptr<grpc::Channel>& get() const { return channel_; }

 private:
  std::optional<SocketName> socket_name_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace oned
