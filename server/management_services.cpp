#include <unistd.h>

#include "core/base/limits.h"
#include "core/base/version.h"
#include "proto/oned/v1/daemon.grpc.pb.h"
#include "proto/oned/v1/queue.grpc.pb.h"
#include "server/jobs/queued_jobs.h"
#include "server/log.h"
#include "server/rpc_services.h"
#include "server/serving/model_reports.h"
#include "server/serving/serving.h"

namespace oned {
namespace {

using grpc::ServerContext;
using grpc::Status;
using enum RpcGate::Kind;

class DaemonService : public v1::Daemon::Service {
 public:
  DaemonService(const RpcServer::Parts& parts, const RpcGate& gate,
                std::function<void()> start_draining)
      : parts_(parts), gate_(gate), start_draining_(std::move(start_draining)) {}

  Status GetStatus(ServerContext* context, const v1::GetStatusRequest* request,
                   v1::DaemonStatus* status) override {
    return gate_.admit(*context, {"GetStatus", Role::kInfer, kAlways},
                       [&](const Caller& caller, std::string&) {
                         if (request->try_backends() && !parts_.jobs.queue().is_reserved())
                           parts_.backends.try_backends();
                         describe(caller, *status);
                       });
  }

  Status Shutdown(ServerContext* context, const v1::ShutdownRequest*,
                  v1::DaemonStatus* status) override {
    return gate_.admit(*context, {"Shutdown", Role::kAdmin, kAlways},
                       [&](const Caller& caller, std::string& subject) {
                         subject = "the daemon";
                         log(Severity::kInfo, "a client asked for a shutdown");
                         start_draining_();
                         describe(caller, *status);
                       });
  }

 private:
  void describe(const Caller& caller, v1::DaemonStatus& status) const {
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
    status.set_sandbox(parts_.confinement);
    status.set_user(caller.user);
    status.set_role(std::string(role_name(caller.role)));
    for (const v1::InstalledDriver& driver : parts_.jobs.drivers())
      *status.add_drivers() = driver.description();
    status.set_is_in_farm(parts_.queued.taker.is_in_farm());
    status.set_max_file_megabytes(limits::file_bytes.setting());
  }

  const RpcServer::Parts& parts_;
  const RpcGate& gate_;
  const std::function<void()> start_draining_;
};

class ModelsService : public v1::Models::Service {
 public:
  ModelsService(ModelRegistry& registry, const RpcGate& gate) : registry_(registry), gate_(gate) {}

  Status List(ServerContext* context, const v1::ListModelsRequest*, v1::ModelList* list) override {
    return gate_.admit(*context, {"Models.List", Role::kInfer, kLook},
                       [&](const Caller&, std::string&) { *list = list_of(*registry_.models()); });
  }

  Status Unload(ServerContext* context, const v1::ModelVersion* request,
                v1::ModelVersion* gone) override {
    return gate_.admit(*context, {"Unload", Role::kCompile, kChange},
                       [&](const Caller& caller, std::string& subject) {
                         gone->set_name(subject = request->name());
                         gone->set_version(registry_.unload(caller, request->name()));
                       });
  }

  Status Rollback(ServerContext* context, const v1::ModelVersion* request,
                  v1::ModelVersion* current) override {
    return gate_.admit(
        *context, {"Rollback", Role::kCompile, kChange},
        [&](const Caller& caller, std::string& subject) {
          current->set_name(subject = request->name());
          current->set_version(registry_.rollback(caller, request->name(), request->version()));
        });
  }

 private:
  ModelRegistry& registry_;
  const RpcGate& gate_;
};

class AccessService : public v1::Access::Service {
 public:
  AccessService(Tokens& tokens, const RpcGate& gate) : tokens_(tokens), gate_(gate) {}

  Status CreateToken(ServerContext* context, const v1::Token* request, v1::Token* token) override {
    return gate_.admit(*context, {"CreateToken", Role::kAdmin, kChange},
                       [&](const Caller&, std::string& subject) {
                         *token = tokens_.create(request->user(), request->role());
                         subject = concat(token->id(), ' ', token->user(), ' ', token->role());
                       });
  }

  Status ListTokens(ServerContext* context, const v1::ListTokensRequest*,
                    v1::TokenList* list) override {
    return gate_.admit(*context, {"ListTokens", Role::kAdmin, kLook},
                       [&](const Caller&, std::string&) { *list = tokens_.list(); });
  }

  Status RevokeToken(ServerContext* context, const v1::Token* request, v1::Token* token) override {
    return gate_.admit(*context, {"RevokeToken", Role::kAdmin, kChange},
                       [&](const Caller&, std::string& subject) {
                         *token = tokens_.revoke(request->id());
                         subject = token->id();
                       });
  }

 private:
  Tokens& tokens_;
  const RpcGate& gate_;
};

}  // namespace

void add_management_services(Services& services, const RpcServer::Parts& parts, const RpcGate& gate,
                             std::function<void()> start_draining) {
  services.push_back(std::make_unique<DaemonService>(parts, gate, std::move(start_draining)));
  services.push_back(std::make_unique<ModelsService>(parts.serving.registry, gate));
  services.push_back(std::make_unique<AccessService>(parts.keeper.tokens, gate));
}

}  // namespace oned
