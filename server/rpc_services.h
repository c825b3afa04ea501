#pragma once

// The services of daemon.proto and queue.proto.

#include <grpcpp/impl/service_type.h>

#include "server/rpc_gate.h"
#include "server/rpc_server.h"

namespace oned {

using Services = std::vector<std::unique_ptr<grpc::Service>>;

/// Daemon, Models and Access.
void add_management_services(Services& services, const RpcServer::Parts& parts, const RpcGate& gate,
                             std::function<void()> start_draining);
/// Jobs and Queue.
void add_job_services(Services& services, const RpcServer::Parts& parts, const RpcGate& gate);

}  // namespace oned
