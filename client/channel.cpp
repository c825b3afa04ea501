#include "client/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <cctype>
#include <iomanip>
#include <sstream>

#include "proto/oned/v1/protocol.h"

namespace oned {
namespace {

constexpr int kPingIntervalMs = 2000;
constexpr int kFirstBackoffMs = 100, kLongestBackoffMs = 250;

/// gRPC reads its target as a URI, in which a path's `%`, `?` and `#` would mean something.
std::string percent_encoded(std::string_view path) {
  std::ostringstream text;
  for (const unsigned char byte : path) {
    if (std::isalnum(byte) != 0 || byte == '/' || byte == '.') {
      text << byte;
    } else {
      text << '%' << std::hex << std::setfill('0') << std::setw(2) << int{byte};
    }
  }
  return text.str();
}

grpc::ChannelArguments arguments_for(Channel::Use use) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A new connection must not inherit the back-off of one that failed.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kFirstBackoffMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestBackoffMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kSilenceLimit.count());
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // A fixed window bounds how much of a download can pile up in our memory.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 16 * v1::kChunkBytes);
  arguments.SetMaxReceiveMessageSize(use == Channel::Use::kJobs ? v1::kMaxMessageBytes : INT32_MAX);
  return arguments;
}

}  // namespace

std::optional<Address> named_address(const std::string& given) {
  const char* variable = std::getenv("ONED_ADDRESS");
  const std::string text = given.empty() && variable != nullptr ? variable : given;
  return text.empty() ? std::nullopt : std::optional(Address::parse(text));
}

Channel::Channel(const Address& address, Use use) {
  const std::string target =
      address.is_unix() ? "unix:" + percent_encoded(socket_name_.emplace(address.socket).text())
                        : "dns:///" + address.text();
  channel_ =
      grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), arguments_for(use));
}

}  // namespace oned
