#include "server/rpc_server.h"

#include <grpc/grpc.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server_posix.h>

#include "server/rpc_services.h"
#include "server/screened_sockets.h"
#include "server/serving/grpc_inference.h"
#include "server/serving/serving.h"

namespace oned {
namespace {

/// Time for the last replies to leave before the connections close.
constexpr std::chrono::milliseconds kFarewellTime{200};
/// The screen does not know a message's method, and a job's may list a hundred thousand files.
constexpr size_t kLeastScreenedBytes = 16 << 20;

}  // namespace

struct RpcServer::State {
  const Parts parts;
  RpcGate gate{parts.activity, parts.keeper};
  Services services;
  std::optional<GrpcInference> inference;
  std::unique_ptr<grpc::Server> server;
};

RpcServer::RpcServer(Parts parts) : state_(new State{std::move(parts)}) {
  // Never undone: after a large reply, gRPC's teardown sleeps for 10 s while we hold the lock.
  grpc_init();
  grpc::EnableDefaultHealthCheckService(true);
  add_management_services(state_->services, state_->parts, state_->gate,
                          [this] { start_draining(); });
  add_job_services(state_->services, state_->parts, state_->gate);
  grpc::ServerBuilder builder;
  for (const std::unique_ptr<grpc::Service>& service : state_->services)
    builder.RegisterService(service.get());
  state_->inference.emplace(builder, state_->parts.serving, state_->gate);
  builder.SetMaxReceiveMessageSize(INT32_MAX);  // It would come too late: see MessageScreen.
  // So that an image arrives in one go, and in few pieces.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 2 << 20);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 2 << 20);
  builder.AddChannelArgument(GRPC_ARG_TCP_MIN_READ_CHUNK_SIZE, 64 << 10);
  // Clients ping all through a job, to notice a daemon that has gone silent.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  state_->server = builder.BuildAndStart();
  require(state_->server != nullptr, "cannot start gRPC");
  state_->inference->start();
  for (const char* name : {"oned.v1.Daemon", "oned.v1.Jobs", "oned.v1.Models", "oned.v1.Queue",
                           "oned.v1.Access", "inference.GRPCInferenceService"}) {
    state_->server->GetHealthCheckService()->SetServingStatus(name, true);
  }
}

RpcServer::~RpcServer() {
  state_->server->Shutdown(std::chrono::system_clock::now() + kFarewellTime);
  // Its threads use the server until they have emptied their queue.
  state_->inference.reset();
}

void RpcServer::serve(Descriptor connection, const Caller& caller) {
  state_->gate.add_connection(connection.get(), caller);
  screen_messages(connection.get(), std::max<size_t>(state_->parts.serving.settings.request_bytes,
                                                     kLeastScreenedBytes));
  grpc::AddInsecureChannelFromFd(state_->server.get(), connection.release());
}

void RpcServer::start_draining() {
  state_->server->GetHealthCheckService()->SetServingStatus(false);
  state_->parts.activity.start_draining();
}

}  // namespace oned
