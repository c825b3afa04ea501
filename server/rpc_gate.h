#pragma once

#include <grpcpp/server_context.h>

#include "server/access/gatekeeper.h"
#include "server/activity.h"

namespace oned {

/// Admits gRPC calls, and turns what they throw into their status. Thread-safe.
class RpcGate {
 public:
  enum Kind {
    /// It works whatever the caller's protocol, and while the daemon drains.
    kAlways,
    /// It only looks, so it neither goes into the audit log nor holds up the daemon's end.
    kLook,
    /// A daemon that drains waits for it, and refuses a new one.
    kTransfer,
    /// The same, and it goes into the audit log.
    kChange,
  };
  struct Rule {
    std::string_view action;
    Role role;
    Kind kind;
  };
  /// It may say what the call was about, for the audit log.
  using Body = std::function<void(const Caller& caller, std::string& subject)>;

  RpcGate(Activity& activity, Gatekeeper& keeper) : activity_(activity), keeper_(keeper) {}

  void add_connection(int connection, const Caller& caller);
  /// Refuses a caller who lacks the role.
  Caller identify(const grpc::ServerContext& context, Role needed, std::string_view action) const;
  /// Refuses a call that is one too many.
  void count_call(const Caller& caller) const { keeper_.rates.count(caller); }
  grpc::Status admit(const grpc::ServerContext& context, const Rule& rule, const Body& body) const;

 private:
  Activity& activity_;
  Gatekeeper& keeper_;
  mutable std::mutex mutex_;
  /// gRPC does not say who is at the other end of a socket, only that it is "fd:N". A call keeps
  /// its connection's descriptor open, so N cannot pass to another caller meanwhile.
  std::map<std::string, Caller> by_peer_;
};

}  // namespace oned
