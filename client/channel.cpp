#include "client/channel.h"

#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <cctype>
#include <iomanip>
#include <sstream>

#include "core/base/error.h"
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

Channel::Channel(const Address& address, Use use, const Login& login) {
  if (!login.token.empty()) {
    if (!address.is_tls && !address.is_local()) {
      fail_as(ErrorKind::kUsage, "a token is not sent to ", address.text(),
              " without TLS; write tls:", address.text());
    }
    require(std::ranges::all_of(login.token, [](unsigned char c) { return std::isgraph(c); }),
            "the token has a blank or another character that no token has");
    authorization_ = concat(v1::kBearer, login.token);
  }
  const std::string target =
      address.is_unix() ? "unix:" + percent_encoded(socket_name_.emplace(address.socket).text())
                        : "dns:///" + address.host_and_port();
  const auto credentials = address.is_tls ? grpc::SslCredentials({login.certificate})
                                          : grpc::InsecureChannelCredentials();
  channel_ = grpc::CreateCustomChannel(target, credentials, arguments_for(use));
}

void Channel::authorize(grpc::ClientContext& context) const {
  if (!authorization_.empty()) context.AddMetadata(v1::kAuthorizationKey, authorization_);
}

}  // namespace oned
