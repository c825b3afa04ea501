#include "server/serving/grpc_inference.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/server_builder.h>

#include <charconv>
#include <ranges>

#include "core/base/cores.h"
#include "proto/oned/v1/inference.pb.h"
#include "proto/oned/v1/inference_protocol.h"
#include "server/grpc_status.h"
#include "server/message_screen.h"
#include "server/rpc_gate.h"
#include "server/serving/inference_methods.h"
#include "server/serving/serving.h"

namespace oned {
namespace {

using Wire = grpc::SerializationTraits<google::protobuf::Message>;

/// A stream is read no further while this many of its answers are unsent.
constexpr size_t kStreamWindow = 32;
/// A client gives up a moment before the deadline that it has told us.
constexpr std::chrono::milliseconds kDeadlineSlack{5};

grpc::ByteBuffer serialized(const google::protobuf::Message& message) {
  grpc::ByteBuffer bytes;
  bool owns = false;
  Wire::Serialize(message, &bytes, &owns);
  return bytes;
}

std::optional<uint32_t> withheld_size(const grpc::ByteBuffer& message) {
  grpc::Slice bytes;
  if (message.Length() != MessageScreen::kStandInBytes || !message.DumpToSingleSlice(&bytes).ok())
    return std::nullopt;
  return MessageScreen::size_behind({bytes.begin(), bytes.size()});
}

grpc::ByteBuffer stream_response(const InferenceMethod::Answer& answer, const std::string& id) {
  inference::StreamResponse message;
  if (answer.refusal) {
    message.set_error_message(as_utf8(answer.refusal->what()));
    message.mutable_infer_response()->set_id(id);
  } else {
    message.mutable_infer_response()->Swap(
        static_cast<inference::InferResponse*>(answer.response.get()));
  }
  return serialized(message);
}

}  // namespace

struct GrpcInference::Shared {
  Serving& serving;
  const RpcGate& gate;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  grpc::AsyncGenericService service;
  std::vector<std::jthread> threads;
};

/// To gRPC every call is a stream. One that is not has a single request and answer.
class GrpcInference::Call : public std::enable_shared_from_this<Call> {
 public:
  /// An operation that the queue will report. It keeps its call.
  struct Tag {
    Call& owner;
    void (Call::*on_end)(bool is_ok);
    std::shared_ptr<Call> call;

    void report(bool is_ok) {
      // The queue orders this after armed() already, but TSan cannot see into Debian's gRPC.
      Lock lock(owner.mutex_);
      const std::shared_ptr<Call> kept = std::move(call);
      lock.unlock();
      std::invoke(on_end, kept, is_ok);
    }
  };

  explicit Call(Shared& shared) : shared_(shared) {}

  static void await_one(Shared& shared) {
    const auto call = std::make_shared<Call>(shared);
    const Lock lock(call->mutex_);
    call->context_.AsyncNotifyWhenDone(call->armed(call->ended_));
    shared.service.RequestCall(&call->context_, &call->stream_, shared.queue.get(),
                               shared.queue.get(), call->armed(call->accepted_));
  }

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Slot {
    Canceller cancel;
    std::optional<grpc::ByteBuffer> answer;
  };

  /// Needs the lock.
  Tag* armed(Tag& tag) {
    tag.call = shared_from_this();
    return &tag;
  }

  void on_accepted(bool is_ok) {
    if (!is_ok) return ended_.call.reset();  // A call that never began never ends.
    await_one(shared_);
    const Lock lock(mutex_);
    try {
      const std::string_view path = context_.method(), service = v1::kInferenceService;
      const std::string_view name = path.starts_with(service) ? path.substr(service.size()) : "";
      is_stream_ = name == "ModelStreamInfer";
      method_ = InferenceMethod::find(is_stream_ ? "ModelInfer" : name);
      if (method_ == nullptr) refuse(Code::kUnimplemented, "oned has no method ", path);
      const Caller first = caller();  // Before it may send us anything large.
      if (!is_stream_ && method_->role != Role::kNone) shared_.gate.count_call(first);
      advance();
    } catch (const std::exception&) {
      finish(Refusal::current());
    }
  }

  /// Asked for each request, so that a stream does not outlast its token.
  Caller caller() const {
    Caller caller = shared_.gate.identify(context_, method_->role, method_->name);
    const auto named = context_.client_metadata().find(v1::kProcessKey);
    if (caller.peer.pid == 0 && named != context_.client_metadata().end()) {
      std::from_chars(named->second.begin(), named->second.end(), caller.peer.pid);
    }
    return caller;
  }

  void on_read(bool is_ok) {
    const auto slot = std::make_shared<Slot>();
    Lock lock(mutex_);
    const std::optional<uint32_t> withheld = is_ok ? withheld_size(incoming_) : std::nullopt;
    has_read_all_ = !is_ok || !is_stream_ || withheld;
    if (withheld) {  // Nothing after it can be read, so it ends a stream too.
      ending_ = too_large(*withheld);
      if (!is_stream_) finish(ending_);
    } else if (is_ok && !is_over_) {
      slots_.push_back(slot);
      lock.unlock();
      const Canceller cancel = start_request(slot);
      lock.lock();
      slot->cancel = cancel;
      if (is_abandoned_) return abandon(lock);
    } else if (!is_stream_) {
      finish({Code::kInvalid, "the call has no request"});
    }
    is_reading_ = false;
    advance();
  }

  Refusal too_large(size_t bytes) const {
    return {Code::kExhausted,
            concat("the request has ", bytes, " bytes, and the daemon's --request_megabytes is ",
                   shared_.serving.settings.request_bytes >> 20)};
  }

  Canceller start_request(const std::shared_ptr<Slot>& slot) {
    const MessagePtr request = method_->new_request();
    const auto done = [call = shared_from_this(), slot,
                       request](const InferenceMethod::Answer& answer) {
      call->on_answer(*slot, answer, *request);
    };
    try {
      if (incoming_.Length() > shared_.serving.settings.request_bytes)
        throw too_large(incoming_.Length());
      require_valid(Wire::Deserialize(&incoming_, request.get()).ok(), "the request is malformed");
      const Caller sender = caller();
      if (is_stream_) shared_.gate.count_call(sender);
      return method_->call(shared_.serving, sender, request, done);
    } catch (const std::exception&) {
      incoming_.Clear();
      done({nullptr, Refusal::current()});
      return {};
    }
  }

  void on_answer(Slot& slot, const InferenceMethod::Answer& answer,
                 const google::protobuf::Message& request) {
    if (!is_stream_ && answer.refusal) {
      const Lock lock(mutex_);
      return finish(*answer.refusal);
    }
    grpc::ByteBuffer bytes =
        is_stream_
            ? stream_response(answer, static_cast<const inference::InferRequest&>(request).id())
            : serialized(*answer.response);
    const Lock lock(mutex_);
    slot.answer.emplace().Swap(&bytes);
    advance();
  }

  /// Needs the lock.
  void advance() {
    if (is_over_) return;
    if (!is_writing_ && !slots_.empty() && slots_.front()->answer) {
      is_writing_ = true;
      is_over_ = !is_stream_;
      is_stream_
          ? stream_.Write(*slots_.front()->answer, armed(written_))
          : stream_.WriteAndFinish(*slots_.front()->answer, {}, grpc::Status::OK, armed(finished_));
      slots_.pop_front();
    }
    if (!is_reading_ && !has_read_all_ && slots_.size() < kStreamWindow) {
      is_reading_ = true;
      stream_.Read(&incoming_, armed(read_));
    }
    if (is_stream_ && has_read_all_ && slots_.empty() && !is_writing_) {
      is_over_ = true;
      stream_.Finish(status_of(ending_), armed(finished_));
    }
  }

  /// Needs the lock.
  void finish(const Refusal& refusal) {
    if (std::exchange(is_over_, true)) return;
    context_.AddTrailingMetadata(v1::kRefusalKey, refusal.detail());
    stream_.Finish(status_of(refusal), armed(finished_));
  }

  void on_written(bool is_ok) {
    Lock lock(mutex_);
    is_writing_ = false;
    is_ok ? advance() : abandon(lock);
  }

  void on_finished(bool /*is_ok*/) {}

  void on_ended(bool /*is_ok*/) {
    Lock lock(mutex_);
    if (context_.IsCancelled()) abandon(lock);
  }

  void abandon(Lock& lock) {
    is_over_ = is_abandoned_ = true;
    std::vector<Canceller> cancellers;
    for (const std::shared_ptr<Slot>& slot : slots_) {
      if (slot->cancel) cancellers.push_back(std::exchange(slot->cancel, {}));
    }
    lock.unlock();
    const bool is_late = std::chrono::system_clock::now() + kDeadlineSlack >= context_.deadline();
    // From the last on, so that none starts in the place of another.
    for (const Canceller& cancel : std::views::reverse(cancellers)) {
      cancel(is_late ? Code::kDeadline : Code::kCancelled);
    }
  }

  Shared& shared_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  Tag accepted_{*this, &Call::on_accepted}, read_{*this, &Call::on_read},
      written_{*this, &Call::on_written}, finished_{*this, &Call::on_finished},
      ended_{*this, &Call::on_ended};
  const InferenceMethod* method_ = nullptr;
  bool is_stream_ = false;
  grpc::ByteBuffer incoming_;

  std::mutex mutex_;
  /// The requests whose answers are unsent, in order.
  std::deque<std::shared_ptr<Slot>> slots_;
  /// How a stream ends once they are sent.
  Refusal ending_{Code::kOk, ""};
  /// Also while the request that was read is on its way to its lane, which keeps their order.
  bool is_reading_ = false;
  bool is_writing_ = false;
  bool has_read_all_ = false;
  bool is_over_ = false;
  bool is_abandoned_ = false;
};

GrpcInference::GrpcInference(grpc::ServerBuilder& builder, Serving& serving, const RpcGate& gate)
    : shared_(new Shared{serving, gate, builder.AddCompletionQueue()}) {
  builder.RegisterAsyncGenericService(&shared_->service);
}

void GrpcInference::start() {
  for (int count = std::clamp(available_cores() / 4, 1, 4); count > 0; --count) {
    Call::await_one(*shared_);
    std::jthread& thread = shared_->threads.emplace_back([queue = shared_->queue.get()] {
      void* event = nullptr;
      for (bool is_ok = false; queue->Next(&event, &is_ok);) {
        static_cast<Call::Tag*>(event)->report(is_ok);
      }
    });
    pthread_setname_np(thread.native_handle(), "grpc");
  }
}

GrpcInference::~GrpcInference() {
  shared_->queue->Shutdown();
  shared_->threads.clear();
}

}  // namespace oned
