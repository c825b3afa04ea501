#include <ranges>
#include <thread>

#include "core/base/digest.h"
#include "core/base/limits.h"
#include "proto/oned/v1/daemon.grpc.pb.h"
#include "proto/oned/v1/protocol.h"
#include "proto/oned/v1/queue.grpc.pb.h"
#include "server/job_inputs.h"
#include "server/jobs/queued_jobs.h"
#include "server/rpc_services.h"
#include "server/serving/serving.h"

namespace oned {
namespace {

using grpc::ServerContext;
using grpc::Status;
using enum RpcGate::Kind;

/// How often a call that waits looks at what no bell tells of.
constexpr std::chrono::milliseconds kCheckInterval{100};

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
  JobsService(const RpcServer::Parts& parts, const RpcGate& gate) : parts_(parts), gate_(gate) {}

  Status FindMissingBlobs(ServerContext* context, const v1::Digests* request,
                          v1::Digests* missing) override {
    return gate_.admit(*context, {"FindMissingBlobs", Role::kCompile, kTransfer},
                       [&](const Caller& caller, std::string&) {
                         for (const std::string& digest : request->digests()) {
                           if (!has_at_hand(caller, digest)) missing->add_digests(digest);
                         }
                       });
  }

  Status UploadBlobs(ServerContext* context, grpc::ServerReader<v1::BlobChunk>* stream,
                     v1::UploadBlobsResponse*) override {
    return gate_.admit(*context, {"UploadBlobs", Role::kCompile, kTransfer},
                       [&](const Caller& caller, std::string&) {
                         const ScratchFolder folder(parts_.scratch);
                         for (v1::BlobChunk chunk; stream->Read(&chunk);)
                           receive_blob(caller, *stream, chunk, folder.path() / "upload");
                         parts_.store.trim();
                       });
  }

  Status Run(ServerContext* context, const v1::RunRequest* request,
             grpc::ServerWriter<v1::JobEvent>* stream) override {
    return gate_.admit(
        *context, {"Run", Role::kCompile, kChange},
        [&](const Caller& caller, std::string& subject) {
          const v1::Step& step = request->step();
          subject = concat(step.command(), ' ', step.inputs().empty() ? "" : step.inputs(0).name());
          parts_.store.require_room(caller, 0);
          StreamListener listener(*context, *stream);
          if (step.command() != "model-load")
            return parts_.jobs.run(caller, step, listener, {.cache = request->cache()});
          const std::string name = checked_step(step).options().at("name");
          subject += " as " + name;
          load_model(caller, step, name, listener);
        });
  }

 private:
  /// With the farm down, the client can still send it.
  bool has_at_hand(const Caller& caller, const std::string& digest) {
    try {
      return parts_.store.has(caller, digest);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable) throw;
      return false;
    }
  }

  void require_room(const Caller& caller, uint64_t blob_bytes) const {
    try {
      limits::file_bytes.check("a file has", blob_bytes);
    } catch (const Error& error) {
      refuse(Code::kExhausted, error.what());
    }
    parts_.store.require_room(caller, blob_bytes);
  }

  /// Of the blob that starts with `chunk`.
  void receive_blob(const Caller& caller, grpc::ServerReader<v1::BlobChunk>& stream,
                    v1::BlobChunk& chunk, const std::filesystem::path& path) {
    AtomicFile file(path);
    Sha256 hash;
    for (uint64_t size = 0;;) {
      size += chunk.data().size();
      require_room(caller, std::max(size, chunk.announced_size()));
      file.write(chunk.data());
      hash.update(chunk.data());
      if (!chunk.digest().empty()) break;
      if (!stream.Read(&chunk)) refuse(Code::kDataLoss, "the upload ends inside a blob");
    }
    if (hash.finish() != chunk.digest())
      refuse(Code::kDataLoss, "an uploaded blob does not have its digest");
    file.commit();
    parts_.store.add(caller, path, chunk.digest());
  }

  void load_model(const Caller& caller, const v1::Step& step, const std::string& name,
                  JobListener& listener) {
    ModelRegistry& registry = parts_.serving.registry;
    registry.require_may_change(caller, name);
    std::weak_ptr<ServedVersion> loaded;
    const auto serve = [&](const std::filesystem::path& outputs, Reporter& reporter) {
      const VersionPtr version = registry.adopt(caller, name, outputs);
      const int64_t number = registry.add(caller, version);
      loaded = version;
      reporter.print(step.options().contains("json")
                         ? concat(R"({"name": ")", name, R"(", "version": ")", number, "\"}\n")
                         : concat("serving ", name, " version ", number, '\n'));
    };
    parts_.jobs.run(caller, step, listener, {.harvest = serve});
    if (!step.options().contains("hold")) return;
    const auto is_current = [&] {
      const std::shared_ptr models = registry.models();
      const auto model = models->find(name);
      return model != models->end() &&
             model->second.versions.at(model->second.current) == loaded.lock();
    };
    while (is_current() && !listener.has_gone() && !parts_.activity.draining_time())
      std::this_thread::sleep_for(kCheckInterval);
    if (is_current()) registry.unload(caller, name);
  }

  const RpcServer::Parts& parts_;
  const RpcGate& gate_;
};

class QueueService : public v1::Queue::Service {
 public:
  QueueService(QueuedJobs& jobs, const RpcGate& gate) : jobs_(jobs), gate_(gate) {}

  Status Submit(ServerContext* context, const v1::SubmitRequest* request,
                v1::JobList* list) override {
    return gate_.admit(*context, {"Submit", Role::kCompile, kChange},
                       [&](const Caller& caller, std::string& subject) {
                         for (const v1::SubmitRequest::Entry& entry : request->jobs())
                           jobs_.taker.require_able(entry.plan());
                         jobs_.store.require_room(caller, 0);
                         *list = jobs_.book.submit(caller, *request);
                         for (const v1::Job& job : list->jobs())
                           subject += (subject.empty() ? "" : " ") + job.id();
                       });
  }

  Status List(ServerContext* context, const v1::ListJobsRequest* request,
              v1::JobList* list) override {
    return gate_.admit(
        *context, {"Queue.List", Role::kCompile, kLook},
        [&](const Caller& caller, std::string&) { *list = jobs_.book.list(caller, *request); });
  }

  Status Follow(ServerContext* context, const v1::FollowRequest* request,
                grpc::ServerWriter<v1::JobNews>* stream) override {
    return gate_.admit(
        *context, {"Follow", Role::kCompile, kLook}, [&](const Caller& caller, std::string&) {
          JobBook& book = jobs_.book;
          for (uint64_t place = request->after(); !context->IsCancelled();) {
            const uint64_t seen = book.news.count();
            // First, since a job's log is whole before the job ends.
            const bool has_ended = v1::has_ended(book.visible(caller, request->id()).state());
            for (v1::JobNews news; std::optional piece = book.log_piece(request->id(), place);
                 ++place) {
              news.mutable_log()->Swap(&*piece);
              if (!stream->Write(news)) return;
            }
            if (has_ended || !request->waits_for_end())
              return void(stream->Write(book.report(caller, request->id())));
            book.news.wait(seen, kCheckInterval);
            gate_.identify(*context, Role::kCompile,
                           "Follow");  // Its token may be revoked meanwhile.
          }
        });
  }

  Status Cancel(ServerContext* context, const v1::JobChoice* request, v1::JobList* list) override {
    return gate_.admit(*context, {"Cancel", Role::kCompile, kChange},
                       [&](const Caller& caller, std::string& subject) {
                         subject = join(request->ids(), " ");
                         for (const std::string& id : request->ids())
                           jobs_.book.visible(caller, id);
                         // From the last on, so that none starts in the place of another.
                         for (const std::string& id : std::views::reverse(request->ids()))
                           *list->add_jobs() = jobs_.book.cancel(caller, id);
                         jobs_.taker.check_jobs();
                       });
  }

  Status Download(ServerContext* context, const v1::BlobName* request,
                  grpc::ServerWriter<v1::BlobChunk>* stream) override {
    return gate_.admit(
        *context, {"Download", Role::kCompile, kTransfer}, [&](const Caller& caller, std::string&) {
          const Caller owner = request->job().empty()
                                   ? caller
                                   : owner_of(jobs_.book.visible(caller, request->job()));
          const Bytes content = jobs_.store.map(owner, request->digest());
          v1::BlobChunk chunk;
          for (size_t at = 0; at < content.size(); at += v1::kChunkBytes) {
            chunk.mutable_data()->assign(content.text().substr(at, v1::kChunkBytes));
            if (!stream->Write(chunk)) return;
          }
        });
  }

  Status CollectGarbage(ServerContext* context, const v1::CollectionRequest* request,
                        v1::Collection* collection) override {
    return gate_.admit(
        *context, {"CollectGarbage", Role::kCompile, kChange},
        [&](const Caller& caller, std::string&) {
          *collection = jobs_.collect(
              caller.is_admin() ? std::nullopt : std::optional(caller.user),
              request->seconds() >= 0 ? std::optional(request->seconds()) : std::nullopt);
        });
  }

  Status ListWorkers(ServerContext* context, const v1::ListWorkersRequest*,
                     v1::WorkerList* list) override {
    return gate_.admit(*context, {"ListWorkers", Role::kCompile, kLook},
                       [&](const Caller&, std::string&) { *list = jobs_.taker.workers(); });
  }

  Status Drain(ServerContext* context, const v1::DrainRequest* request,
               v1::WorkerList* list) override {
    return gate_.admit(*context, {"Drain", Role::kAdmin, kChange},
                       [&](const Caller&, std::string& subject) {
                         subject = request->resumes() ? "resume" : "stop";
                         jobs_.taker.set_draining(!request->resumes());
                         *list = jobs_.taker.workers();
                       });
  }

 private:
  QueuedJobs& jobs_;
  const RpcGate& gate_;
};

}  // namespace

void add_job_services(Services& services, const RpcServer::Parts& parts, const RpcGate& gate) {
  services.push_back(std::make_unique<JobsService>(parts, gate));
  services.push_back(std::make_unique<QueueService>(parts.queued, gate));
}

}  // namespace oned
