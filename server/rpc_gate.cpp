#include "server/rpc_gate.h"

#include "core/base/error.h"
#include "core/base/version.h"
#include "proto/oned/v1/protocol.h"
#include "server/grpc_status.h"
#include "server/log.h"

namespace oned {
namespace {

std::string_view metadata(const grpc::ServerContext& context, const char* key) {
  const auto found = context.client_metadata().find(key);
  return found == context.client_metadata().end()
             ? ""
             : std::string_view(found->second.data(), found->second.size());
}

}  // namespace

void RpcGate::add_connection(int connection, const Caller& caller) {
  const std::lock_guard lock(mutex_);
  by_peer_[concat("fd:", connection)] = caller;
}

Caller RpcGate::identify(const grpc::ServerContext& context, Role needed,
                         std::string_view action) const {
  std::unique_lock lock(mutex_);
  const Caller connected = by_peer_.at(context.peer());
  lock.unlock();
  return keeper_.admit(connected, metadata(context, v1::kAuthorizationKey), needed, action);
}

grpc::Status RpcGate::admit(const grpc::ServerContext& context, const Rule& rule,
                            const Body& body) const {
  std::optional<Caller> caller;
  std::string subject;
  Refusal outcome(Code::kOk, "");
  try {
    caller = identify(context, rule.role, rule.action);
    count_call(*caller);
    if (rule.kind != kAlways &&
        metadata(context, v1::kProtocolMetadataKey) != std::to_string(v1::PROTOCOL_CURRENT)) {
      refuse(Code::kPrecondition, "oned ", version(), " speaks protocol ", v1::PROTOCOL_CURRENT,
             " and the client does not; use a client of the same version");
    }
    std::optional<Activity::Call> call;
    rule.kind >= kTransfer ? void(call.emplace(activity_)) : activity_.touch();
    body(*caller, subject);
  } catch (const Error& error) {
    // Bad input reaches its client as a job's outcome, so here it is the daemon's own trouble.
    const bool is_ours = error.kind() == ErrorKind::kBadInput;
    if (is_ours) log(Severity::kWarning, error.what());
    outcome = is_ours ? Refusal(Code::kInternal, error.what()) : Refusal::current();
  } catch (const std::exception&) {
    outcome = Refusal::current();
  }
  // Calls past the rate could push all other records out.
  if (outcome.detail() == std::string_view(v1::kTooManyCalls)) return status_of(outcome);
  const bool is_recorded = rule.kind == kChange || outcome.code() == Code::kDenied ||
                           (rule.kind == kAlways && !subject.empty());
  if (caller && is_recorded) keeper_.audit.record(*caller, rule.action, subject, outcome.code());
  return status_of(outcome);
}

}  // namespace oned
