#include "client/service/link.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <unistd.h>

#include "core/base/text.h"
#include "proto/oned/v1/inference_protocol.h"

namespace oned::service {
namespace {

using google::protobuf::Message;
using grpc::StatusCode;

constexpr std::chrono::milliseconds kRetryPause{10};

oned_status status_of(StatusCode code) {
  // clang-format off
  switch (code) {
    case StatusCode::INVALID_ARGUMENT:
    case StatusCode::RESOURCE_EXHAUSTED: return ONED_INVALID;
    case StatusCode::NOT_FOUND: return ONED_NOT_FOUND;
    case StatusCode::DEADLINE_EXCEEDED: return ONED_DEADLINE_PASSED;
    case StatusCode::UNAVAILABLE: return ONED_BUSY;
    case StatusCode::FAILED_PRECONDITION: return ONED_STATE_LOST;
    case StatusCode::UNAUTHENTICATED:
    case StatusCode::PERMISSION_DENIED: return ONED_DENIED;
    default: return ONED_FAILED;
  }
  // clang-format on
}

}  // namespace

Link::Link(const Address& address)
    : address_(address.text()), channel_(address, Channel::Use::kInference) {}

void Link::call(const std::string& method, const Message& request, Message& response,
                const Terms& terms) const {
  const grpc::internal::RpcMethod unary(method.c_str(), grpc::internal::RpcMethod::NORMAL_RPC);
  for (std::optional<Clock::time_point> end_of_patience;;) {
    grpc::ClientContext context;
    channel_.authorize(context);
    if (terms.deadline != Clock::time_point::max()) context.set_deadline(terms.deadline);
    if (method.ends_with("Register"))
      context.AddMetadata(v1::kProcessKey, std::to_string(getpid()));
    const grpc::Status status = grpc::internal::BlockingUnaryCall(channel_.get().get(), unary,
                                                                  &context, request, &response);
    if (status.ok()) return;

    const auto refusal = context.GetServerTrailingMetadata().find(v1::kRefusalKey);
    const bool has_answered = refusal != context.GetServerTrailingMetadata().end();
    const StatusCode code = status.error_code();
    const bool is_absent =
        has_answered ? code == StatusCode::UNAVAILABLE && refusal->second != v1::kQueueIsFull &&
                           refusal->second != v1::kTooManyCalls
                     : code == StatusCode::UNAVAILABLE || code == StatusCode::CANCELLED;
    if (!is_absent)
      throw Failure{status_of(code), status.error_message(),
                    has_answered && refusal->second == v1::kRegionIsUnknown};
    const std::string trouble =
        concat("the daemon at ", address_, " is unavailable: ", status.error_message());
    if (!terms.is_repeatable) throw Failure{ONED_STATE_LOST, trouble};
    if (!end_of_patience) end_of_patience = Clock::now() + std::chrono::milliseconds(patience_ms);
    if (Clock::now() >= *end_of_patience) throw Failure{ONED_UNAVAILABLE, trouble};
    // Waiting on the channel, unlike sleeping, lets gRPC connect meanwhile.
    channel_.get()->WaitForStateChange(channel_.get()->GetState(/*try_to_connect=*/true),
                                       std::min(terms.deadline, Clock::now() + kRetryPause));
  }
}

}  // namespace oned::service
