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
#include "server/grpc_status.h"
#include "server/job_inputs.h"
#include "server/log.h"
#include "server/scratch_folder.h"
#include "server/serving/grpc_inference.h"
#include "server/serving/model_reports.h"
#include "server/serving/serving.h"

namespace oned {
namespace {

using grpc::ServerContext;
using grpc::Status;
using grpc::StatusCode;

/// Time for the last replies to leave before the connections close.
constexpr std::chrono::milliseconds kFarewellTime{200};
constexpr std::chrono::milliseconds kHoldCheckInterval{100};

/// gRPC does not say who is at the other end of a socket, only that it is "fd:N". A call keeps its
/// connection's descriptor open, so N cannot pass to another caller meanwhile.
class Callers {
 public:
  void add(int connection, const Caller& caller) {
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

/// Admits the calls that need our own protocol, and turns what they throw into their status.
class Gate {
 public:
  Gate(Activity& activity, const Callers& callers) : activity_(activity), callers_(callers) {}

  template <class Body>
  Status admit(const ServerContext& context, const Body& body) const {
    const auto protocol = context.client_metadata().find(v1::kProtocolMetadataKey);
    if (protocol == context.client_metadata().end() ||
        protocol->second != std::to_string(v1::PROTOCOL_CURRENT)) {
      return {StatusCode::FAILED_PRECONDITION,
              concat("oned ", version(), " speaks protocol ", v1::PROTOCOL_CURRENT,
                     " and the client does not; use a client of the same version")};
    }
    try {
      const Activity::Call call(activity_);
      return body(callers_.of(context));
    } catch (const Error& error) {
      // Bad input reaches its client as a job's outcome, so here it is the daemon's own trouble.
      if (error.kind() != ErrorKind::kBadInput) return status_of(Refusal::current());
      log(Severity::kWarning, error.what());
      return status_of({Code::kInternal, error.what()});
    } catch (const std::exception&) {
      return status_of(Refusal::current());
    }
  }

 private:
  Activity& activity_;
  const Callers& callers_;
};

class ModelsService : public v1::Models::Service {
 public:
  ModelsService(ModelRegistry& registry, const Gate& gate) : registry_(registry), gate_(gate) {}

  Status List(ServerContext* context, const v1::ListModelsRequest* /*request*/,
              v1::ModelList* list) override {
    return gate_.admit(*context, [&](const Caller& /*caller*/) {
      *list = list_of(*registry_.models());
      return Status::OK;
    });
  }

  Status Unload(ServerContext* context, const v1::ModelVersion* request,
                v1::ModelVersion* gone) override {
    return gate_.admit(*context, [&](const Caller& caller) {
      gone->set_name(request->name());
      gone->set_version(registry_.unload(caller, request->name()));
      return Status::OK;
    });
  }

  Status Rollback(ServerContext* context, const v1::ModelVersion* request,
                  v1::ModelVersion* current) override {
    return gate_.admit(*context, [&](const Caller& caller) {
      current->set_name(request->name());
      current->set_version(registry_.rollback(caller, request->name(), request->version()));
      return Status::OK;
    });
  }

 private:
  ModelRegistry& registry_;
  const Gate& gate_;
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
  JobsService(const RpcServer::Parts& parts, const Gate& gate) : parts_(parts), gate_(gate) {}

  Status FindMissingBlobs(ServerContext* context, const v1::Digests* request,
                          v1::Digests* missing) override {
    return gate_.admit(*context, [&](const Caller& caller) {
      for (const std::string& digest : request->digests()) {
        if (!parts_.store.has(caller, digest)) missing->add_digests(digest);
      }
      return Status::OK;
    });
  }

  Status UploadBlobs(ServerContext* context, grpc::ServerReader<v1::BlobChunk>* stream,
                     v1::UploadBlobsResponse* /*response*/) override {
    return gate_.admit(*context, [&](const Caller& caller) {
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
    return gate_.admit(*context, [&](const Caller& caller) {
      StreamListener listener(*context, *stream);
      if (request->step().command() == "model-load") {
        load_model(caller, request->step(), listener);
      } else {
        parts_.jobs.run(caller, request->step(), listener);
      }
      return Status::OK;
    });
  }

 private:
  void load_model(const Caller& caller, const v1::Step& step, JobListener& listener) {
    ModelRegistry& registry = parts_.serving.registry;
    const std::string name = checked_step(step).options().at("name");
    registry.require_may_change(caller, name);
    std::weak_ptr<ServedVersion> loaded;
    parts_.jobs.run(
        caller, step, listener, [&](const std::filesystem::path& outputs, Reporter& reporter) {
          const VersionPtr version = registry.adopt(caller, name, outputs);
          const int64_t number = registry.add(caller, version);
          loaded = version;
          reporter.print(step.options().contains("json")
                             ? concat(R"({"name": ")", name, R"(", "version": ")", number, "\"}\n")
                             : concat("serving ", name, " version ", number, '\n'));
        });
    if (!step.options().contains("hold")) return;
    const auto is_current = [&] {
      const std::shared_ptr models = registry.models();
      const auto model = models->find(name);
      return model != models->end() &&
             model->second.versions.at(model->second.current) == loaded.lock();
    };
    while (is_current() && !listener.has_gone() && !parts_.activity.draining_time()) {
      std::this_thread::sleep_for(kHoldCheckInterval);
    }
    if (is_current()) registry.unload(caller, name);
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
  const Gate& gate_;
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
    status.set_uid(geteuid());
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
      : parts(std::move(all_parts)),
        daemon(parts, owner),
        jobs(parts, gate),
        models(parts.serving.registry, gate) {
    // Never undone: after a large reply, gRPC's teardown sleeps for 10 s while we hold the lock.
    grpc_init();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    builder.RegisterService(&daemon).RegisterService(&jobs).RegisterService(&models);
    inference.emplace(builder, parts.serving,
                      [this](const ServerContext& context) { return callers.of(context); });
    builder.SetMaxReceiveMessageSize(INT32_MAX);  // Our own limit has the better message.
    // So that an image arrives in one go, and in few pieces.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 2 << 20);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 2 << 20);
    builder.AddChannelArgument(GRPC_ARG_TCP_MIN_READ_CHUNK_SIZE, 64 << 10);
    // Clients ping all through a job, to notice a daemon that has gone silent.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
    server = builder.BuildAndStart();
    require(server != nullptr, "cannot start gRPC");
    inference->start();
    for (const char* name : {v1::Daemon::service_full_name(), v1::Jobs::service_full_name(),
                             v1::Models::service_full_name(), "inference.GRPCInferenceService"}) {
      server->GetHealthCheckService()->SetServingStatus(name, true);
    }
  }

  Parts parts;
  Callers callers;
  Gate gate{parts.activity, callers};
  DaemonService daemon;
  JobsService jobs;
  ModelsService models;
  std::optional<GrpcInference> inference;
  std::unique_ptr<grpc::Server> server;
};

RpcServer::RpcServer(Parts parts)
    : services_(std::make_unique<Services>(std::move(parts), *this)) {}

RpcServer::~RpcServer() {
  services_->server->Shutdown(std::chrono::system_clock::now() + kFarewellTime);
}

void RpcServer::serve(Descriptor connection, const Caller& caller) {
  services_->callers.add(connection.get(), caller);
  grpc::AddInsecureChannelFromFd(services_->server.get(), connection.release());
}

void RpcServer::start_draining() {
  services_->server->GetHealthCheckService()->SetServingStatus(false);
  services_->parts.activity.start_draining();
}

}  // namespace oned
