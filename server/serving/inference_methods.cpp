#include "server/serving/inference_methods.h"

#include "core/base/version.h"
#include "server/serving/model_reports.h"
#include "server/serving/request_binding.h"
#include "server/serving/serving.h"

namespace oned {
namespace {

using namespace inference;
using Done = InferenceMethod::Done;

constexpr size_t kMaxSequenceIdBytes = 256;

Liveness server_live(Serving&, const Caller&, const Nothing&) {
  Liveness answer;
  answer.set_live(true);
  return answer;
}

Readiness server_ready(Serving& serving, const Caller&, const Nothing&) {
  Readiness answer;
  answer.set_ready(!serving.activity.draining_time());
  return answer;
}

ServerFacts server_metadata(Serving&, const Caller&, const Nothing&) {
  ServerFacts facts;
  facts.set_name("oned");
  facts.set_version(std::string(version()));
  for (const char* extension :
       {"binary_tensor_data", "classification", "model_configuration", "model_repository",
        "schedule_policy", "sequence", "statistics", "system_shared_memory"}) {
    facts.add_extensions(extension);
  }
  return facts;
}

Readiness model_ready(Serving& serving, const Caller& caller, const ModelChoice& choice) {
  try {
    if (!serving.registry.find(choice.name(), choice.version())->problem().empty()) return {};
  } catch (const Refusal&) {
    return {};
  }
  return server_ready(serving, caller, {});
}

ModelFacts model_metadata(Serving& serving, const Caller&, const ModelChoice& choice) {
  return metadata_of(*serving.registry.find(choice.name(), choice.version()),
                     *serving.registry.models());
}

ConfigResponse model_config(Serving& serving, const Caller&, const ModelChoice& choice) {
  ConfigResponse answer;
  *answer.mutable_config() = config_of(*serving.registry.find(choice.name(), choice.version()));
  return answer;
}

StatisticsResponse model_statistics(Serving& serving, const Caller&, const ModelChoice& choice) {
  const VersionPtr chosen =
      choice.name().empty() ? nullptr : serving.registry.find(choice.name(), choice.version());
  StatisticsResponse answer;
  const std::shared_ptr models = serving.registry.models();
  for (const auto& [name, model] : *models) {
    for (const auto& [number, version] : model.versions) {
      const bool is_wanted =
          !chosen || (choice.version().empty() ? name == chosen->name : version == chosen);
      if (is_wanted && version->lane) *answer.add_model_stats() = statistics_of(*version);
    }
  }
  return answer;
}

void require_no_repository_name(const std::string& name) {
  if (!name.empty()) refuse(Code::kUnimplemented, "the one repository has no name");
}

IndexResponse repository_index(Serving& serving, const Caller&, const IndexRequest& request) {
  require_no_repository_name(request.repository_name());
  return serving.repository.index(request.ready());
}

Nothing register_region(Serving& serving, const Caller& caller, const Region& region) {
  serving.regions.add(caller, {region.name(), region.key(), region.offset(), region.byte_size()});
  return {};
}

Regions region_status(Serving& serving, const Caller& caller, const RegionChoice& choice) {
  Regions answer;
  for (const std::shared_ptr<const SharedRegion>& region :
       serving.regions.list(caller, choice.name())) {
    Region& entry = (*answer.mutable_regions())[region->name];
    entry.set_name(region->name);
    entry.set_key(region->key);
    entry.set_offset(region->offset);
    entry.set_byte_size(region->size);
  }
  return answer;
}

Nothing unregister_region(Serving& serving, const Caller& caller, const RegionChoice& choice) {
  serving.regions.remove(caller, choice.name());
  return {};
}

Regions cuda_region_status(Serving&, const Caller&, const RegionChoice& choice) {
  if (!choice.name().empty()) refuse(Code::kNotFound, "there are no regions of CUDA's memory");
  return {};
}

Nothing unregister_cuda_region(Serving&, const Caller&, const RegionChoice&) { return {}; }

void load_model(Serving& serving, const Caller& caller, const RepositoryRequest& request,
                const Repository::IsCancelled& is_cancelled) {
  serving.repository.load(caller, request, is_cancelled);
}

void unload_model(Serving& serving, const Caller& caller, const RepositoryRequest& request,
                  const Repository::IsCancelled& /*is_cancelled*/) {
  serving.registry.unload(caller, request.model_name());
}

template <auto change>
Canceller start_change(Serving& serving, const Caller& caller, const MessagePtr& message,
                       const Done& done) {
  const auto request = std::static_pointer_cast<RepositoryRequest>(message);
  require_no_repository_name(request->repository_name());
  const auto is_cancelled = std::make_shared<std::atomic<bool>>(false);
  serving.slow_calls.post([=, &serving, call = std::make_shared<Activity::Call>(serving.activity)] {
    InferenceMethod::Answer answer;
    try {
      if (*is_cancelled) refuse(Code::kCancelled, "the request was cancelled");
      change(serving, caller, *request, [&] { return is_cancelled->load(); });
      answer.response = std::make_shared<Nothing>();
    } catch (const std::exception&) {
      answer.refusal = Refusal::current();
    }
    serving.audit.record(
        caller, change == load_model ? "RepositoryModelLoad" : "RepositoryModelUnload",
        request->model_name(), answer.refusal ? answer.refusal->code() : Code::kOk);
    done(std::move(answer));
  });
  return [is_cancelled](Code) { *is_cancelled = true; };
}

/// One inference on its way to a lane.
class Admission {
 public:
  Admission(Serving& serving, const Caller& caller, const MessagePtr& message)
      : serving_(serving),
        caller_(caller),
        message_(std::static_pointer_cast<InferRequest>(message)) {}

  Canceller start(const Done& done) {
    try {
      return submit(done);
    } catch (const std::exception&) {
      if (starts_ && sequence_) serving_.sequences.end(key_, *sequence_);
      version_ ? version_->lane->count_failure(Refusal::current().code())
               : void(++serving_.stray_requests);
      throw;
    }
  }

 private:
  void find_version() {
    const Parameters parameters(message_->parameters());
    key_ = {message_->model_name(), caller_.user, parameters.identifier("sequence_id")};
    starts_ = parameters.flag("sequence_start");
    ends_ = parameters.flag("sequence_end");
    if (key_.id.empty() || starts_) {
      version_ = serving_.registry.find(key_.model, message_->model_version());
      require_valid(!key_.id.empty() || (!starts_ && !ends_),
                    "sequence_start and sequence_end need a sequence_id");
      // A string is kept in quotes.
      require_valid(key_.id.size() <= kMaxSequenceIdBytes + 2, "a sequence_id has at most ",
                    kMaxSequenceIdBytes, " bytes");
      return;
    }
    version_ = serving_.registry.find(key_.model, "");  // It counts a lost sequence.
    const Sequences::Entry entry = serving_.sequences.find(key_);
    version_ = entry.version;
    sequence_ = entry.sequence;
    const std::string number = std::to_string(version_->stored.number);
    require_valid(message_->model_version().empty() || message_->model_version() == number,
                  "the sequence runs on version ", number);
  }

  Canceller submit(const Done& done) {
    const auto call = std::make_shared<Activity::Call>(serving_.activity);
    find_version();
    serving_.jobs.note_inference();
    serving_.registry.loader().note_use();
    const auto response = std::make_shared<InferResponse>();
    const RequestPtr request =
        bind_request(*message_, *response, version_,
                     {caller_, serving_.regions, serving_.settings.request_bytes});
    if (starts_) sequence_ = serving_.sequences.begin(key_, version_);
    request->sequence = sequence_;
    request->ends_sequence = ends_;
    request->done = [call, done, response, message = message_](const Refusal* refusal) {
      done(refusal != nullptr ? InferenceMethod::Answer{nullptr, *refusal}
                              : InferenceMethod::Answer{response});
    };
    version_->lane->submit(request);
    if (ends_) serving_.sequences.end(key_, *sequence_);
    return [lane = std::weak_ptr(version_->lane), weak = std::weak_ptr(request)](Code code) {
      const std::shared_ptr its_lane = lane.lock();
      if (const RequestPtr running = weak.lock(); running && its_lane)
        its_lane->stop(running, code);
    };
  }

  Serving& serving_;
  const Caller& caller_;
  const std::shared_ptr<InferRequest> message_;
  Sequences::Key key_;
  bool starts_ = false;
  bool ends_ = false;
  VersionPtr version_;
  std::shared_ptr<Sequence> sequence_;
};

Canceller start_inference(Serving& serving, const Caller& caller, const MessagePtr& request,
                          const Done& done) {
  return Admission(serving, caller, request).start(done);
}

template <class Request>
MessagePtr new_message() {
  return std::make_shared<Request>();
}

template <class Response, class Request>
Request request_of(Response (*)(Serving&, const Caller&, const Request&));

/// One that answers at once.
template <auto answer>
constexpr InferenceMethod prompt(std::string_view name, Role role) {
  using Request = decltype(request_of(answer));
  return {name, role, new_message<Request>,
          [](Serving& serving, const Caller& caller, const MessagePtr& request, const Done& done) {
            auto response = answer(serving, caller, static_cast<const Request&>(*request));
            done({std::make_shared<decltype(response)>(std::move(response))});
            return Canceller([](Code) {});
          }};
}

constexpr InferenceMethod kMethods[] = {
    {"ModelInfer", Role::kInfer, new_message<InferRequest>, start_inference},
    prompt<server_live>("ServerLive", Role::kNone),
    prompt<server_ready>("ServerReady", Role::kNone),
    prompt<server_metadata>("ServerMetadata", Role::kInfer),
    prompt<model_ready>("ModelReady", Role::kInfer),
    prompt<model_metadata>("ModelMetadata", Role::kInfer),
    prompt<model_config>("ModelConfig", Role::kInfer),
    prompt<model_statistics>("ModelStatistics", Role::kInfer),
    prompt<repository_index>("RepositoryIndex", Role::kInfer),
    {"RepositoryModelLoad", Role::kCompile, new_message<RepositoryRequest>,
     start_change<load_model>},
    {"RepositoryModelUnload", Role::kCompile, new_message<RepositoryRequest>,
     start_change<unload_model>},
    prompt<register_region>("SystemSharedMemoryRegister", Role::kInfer),
    prompt<region_status>("SystemSharedMemoryStatus", Role::kInfer),
    prompt<unregister_region>("SystemSharedMemoryUnregister", Role::kInfer),
    prompt<cuda_region_status>("CudaSharedMemoryStatus", Role::kInfer),
    prompt<unregister_cuda_region>("CudaSharedMemoryUnregister", Role::kInfer),
};

}  // namespace

const InferenceMethod* InferenceMethod::find(std::string_view name) {
  const auto* found = std::ranges::find(kMethods, name, &InferenceMethod::name);
  return found != std::end(kMethods) ? found : nullptr;
}

Canceller InferenceMethod::call(Serving& serving, const Caller& caller, const MessagePtr& request,
                                const Done& done) const {
  try {
    return start(serving, caller, request, done);
  } catch (const std::exception&) {
    done({nullptr, Refusal::current()});
    return [](Code) {};
  }
}

}  // namespace oned
