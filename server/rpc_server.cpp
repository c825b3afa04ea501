#include "server/rpc_server.h"

#include <grpc/grpc.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server_posix.h>
#include <unistd.h>

#include <map>

#include "core/base/digest.h"
#include "core/base/error.h"
#include "core/base/version.h"
#include "proto/oned/v1/daemon.grpc.pb.h"
#include "proto/oned/v1/protocol.h"
#include "server/log.h"
#include "server/scratch_folder.h"

namespace oned {
namespace {

using grpc::ServerContext;
using grpc::Status;
using grpc::StatusCode;

/// Time for the last replies to leave before the connections close.
constexpr std::chrono::milliseconds kFarewellTime{200};

/// gRPC does not say who is at the other end of a socket, only that it is "fd:N". A call keeps its
/// connection's descriptor open, so N cannot pass to another caller meanwhile.
class Callers {
 public:
  void add(int connection, Caller caller) {
    const std::lock_guard lock(mutex_);
    by_peer_[concat("fd:", connection)] = caller;
  }

  Caller of(const ServerContext& context) const {
    const std::lock_guard lock(mutex_);
    return by_peer_.at(context.peer());
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Caller> by_peer_;
};

class StreamListener : public JobListener {
 public:
  StreamListener(ServerContext& context, grpc::ServerWriter<v1::JobEvent>& stream)
      : context_(context), stream_(stream) {}

  bool send(const v1::JobEvent& event) override { return stream_.Write(event); }
  bool has_gone() override { return context_.IsCancelled(); }

 private:
  ServerContext& context_;
  grpc::ServerWriter<v1::JobEvent>& stream_;
};

class JobsService : public v1::Jobs::Service {
 public:
  JobsService(const RpcServer::Parts& parts, const Callers& callers)
      : parts_(parts), callers_(callers) {}

  Status FindMissingBlobs(ServerContext* context, const v1::Digests* request,
                          v1::Digests* missing) override {
    return handle(*context, [&](Caller caller) {
      for (const std::string& digest : request->digests()) {
        if (!parts_.store.has(caller, digest)) missing->add_digests(digest);
      }
      return Status::OK;
    });
  }

  Status UploadBlobs(ServerContext* context, grpc::ServerReader<v1::BlobChunk>* stream,
                     v1::UploadBlobsResponse* /*response*/) override {
    return handle(*context, [&](Caller caller) {
      const ScratchFolder folder(parts_.scratch);
      const std::filesystem::path path = folder.path() / "upload";
      for (v1::BlobChunk chunk; stream->Read(&chunk);) {
        if (const Status status = receive_blob(*stream, chunk, path); !status.ok()) return status;
        parts_.store.add(caller, path, chunk.digest());
      }
      parts_.store.trim();
      return Status::OK;
    });
  }

  Status Run(ServerContext* context, const v1::RunRequest* request,
             grpc::ServerWriter<v1::JobEvent>* stream) override {
    return handle(*context, [&](Caller caller) {
      StreamListener listener(*context, *stream);
      parts_.jobs.run(caller, request->step(), listener);
      return Status::OK;
    });
  }

 private:
  /// Admits a call, and turns what its body throws into its status.
  template <class Body>
  Status handle(const ServerContext& context, const Body& body) {
    const auto protocol = context.client_metadata().find(v1::kProtocolMetadataKey);
    if (protocol == context.client_metadata().end() ||
        protocol->second != std::to_string(v1::PROTOCOL_CURRENT)) {
      return {StatusCode::FAILED_PRECONDITION,
              concat("oned ", version(), " speaks protocol ", v1::PROTOCOL_CURRENT,
                     " and the client does not; use a client of the same version")};
    }
    try {
      const Activity::Call call(parts_.activity);
      return body(callers_.of(context));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUsage) return {StatusCode::INVALID_ARGUMENT, error.what()};
      if (error.kind() == ErrorKind::kUnavailable) return {StatusCode::UNAVAILABLE, error.what()};
      return internal_error(error);
    } catch (const std::exception& error) {
      return internal_error(error);
    }
  }

  static Status internal_error(const std::exception& error) {
    log(Severity::kWarning, error.what());
    return {StatusCode::INTERNAL, error.what()};
  }

  /// Writes the blob that starts with `chunk` to `path`, and leaves its last chunk in `chunk`.
  static Status receive_blob(grpc::ServerReader<v1::BlobChunk>& stream, v1::BlobChunk& chunk,
                             const std::filesystem::path& path) {
    AtomicFile file(path);
    Sha256 hash;
    while (true) {
      file.write(chunk.data());
      hash.update(chunk.data());
      if (!chunk.digest().empty()) break;
      if (!stream.Read(&chunk)) return {StatusCode::DATA_LOSS, "the upload ends inside a blob"};
    }
    if (hash.finish() != chunk.digest()) {
      return {StatusCode::DATA_LOSS, "an uploaded blob does not have its digest"};
    }
    file.commit();
    return Status::OK;
  }

  const RpcServer::Parts& parts_;
  const Callers& callers_;
};

class DaemonService : public v1::Daemon::Service {
 public:
  DaemonService(const RpcServer::Parts& parts, RpcServer& server)
      : parts_(parts), server_(server) {}

  Status GetStatus(ServerContext* /*context*/, const v1::GetStatusRequest* request,
                   v1::DaemonStatus* status) override {
    parts_.activity.touch();
    if (request->try_backends() && !parts_.jobs.queue().is_reserved())
      parts_.backends.try_backends();
    describe(*status);
    return Status::OK;
  }

  Status Shutdown(ServerContext* /*context*/, const v1::ShutdownRequest* /*request*/,
                  v1::DaemonStatus* status) override {
    log(Severity::kInfo, "a client asked for a shutdown");
    server_.start_draining();
    describe(*status);
    return Status::OK;
  }

 private:
  void describe(v1::DaemonStatus& status) const {
    status.set_protocol(v1::PROTOCOL_CURRENT);
    status.set_version(std::string(version()));
    status.set_pid(getpid());
    parts_.backends.describe(status);
    status.set_draining(parts_.activity.draining_time().has_value());
    const JobQueue::Load load = parts_.jobs.queue().load();
    status.set_running_jobs(load.running);
    status.set_queued_jobs(load.queued);
    status.set_max_jobs(parts_.jobs.queue().slots());
  }

  const RpcServer::Parts& parts_;
  RpcServer& server_;
};

}  // namespace

class RpcServer::Services {
 public:
  Services(Parts all_parts, RpcServer& owner)
      : parts(std::move(all_parts)), daemon(parts, owner), jobs(parts, callers) {
    // Never undone: after a large reply, gRPC's teardown sleeps for 10 s while we hold the lock.
    grpc_init();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    builder.RegisterService(&daemon).RegisterService(&jobs);
    builder.SetMaxReceiveMessageSize(v1::kMaxMessageBytes);
    // Clients ping all through a job, to notice a daemon that has gone silent.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
    server = builder.BuildAndStart();
    require(server != nullptr, "cannot start gRPC");
    for (const char* name : {v1::Daemon::service_full_name(), v1::Jobs::service_full_name()}) {
      server->GetHealthCheckService()->SetServingStatus(name, true);
    }
  }

  Parts parts;
  Callers callers;
  DaemonService daemon;
  JobsService jobs;
  std::unique_ptr<grpc::Server> server;
};

RpcServer::RpcServer(Parts parts)
    : services_(std::make_unique<Services>(std::move(parts), *this)) {}

RpcServer::~RpcServer() {
  services_->server->Shutdown(std::chrono::system_clock::now() + kFarewellTime);
}

void RpcServer::serve(Descriptor connection, Caller caller) {
  services_->callers.add(connection.get(), caller);
  grpc::AddInsecureChannelFromFd(services_->server.get(), connection.release());
}

void RpcServer::start_draining() {
  services_->server->GetHealthCheckService()->SetServingStatus(false);
  services_->parts.activity.start_draining();
}

}  // namespace oned
