#include "client/connection.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/client_unary_call.h>
#include <grpcpp/support/sync_stream.h>

#include "client/channel.h"
#include "core/base/file_chunks.h"
#include "proto/oned/v1/daemon.grpc.pb.h"
#include "proto/oned/v1/protocol.h"

namespace oned {
namespace {

using google::protobuf::Message;
using grpc::StatusCode;
using grpc::internal::RpcMethod;

/// Smaller uploads are over before a progress bar could be read.
constexpr uint64_t kLongUploadBytes = 32 << 20;

/// gRPC starts again when its last channel goes and another comes, and waits for its threads each
/// time it stops. A command is over too soon to pay for either.
void keep_grpc_running() {
  [[maybe_unused]] static const bool started = [] {
    gpr_set_log_function([](gpr_log_func_args*) {});  // What matters comes back as a status.
    grpc_init();
    return true;
  }();
}

struct JobsContext : grpc::ClientContext {
  explicit JobsContext(const Channel& channel) {
    AddMetadata(v1::kProtocolMetadataKey, std::to_string(v1::PROTOCOL_CURRENT));
    channel.authorize(*this);
  }
};

struct BriefContext : JobsContext {
  explicit BriefContext(const Channel& channel) : JobsContext(channel) {
    set_deadline(std::chrono::system_clock::now() + kSilenceLimit);
  }
};

/// Keeps the cause, such as "Connection refused", of gRPC's chain of messages. The daemon's own
/// stay whole.
std::string cause_in(const std::string& message) {
  if (!message.starts_with("failed to connect") && !message.starts_with("DNS resolution"))
    return message;
  const size_t colon = message.rfind(": ");
  return colon == std::string::npos ? message : message.substr(colon + 2);
}

void check(const grpc::Status& status, const Address& address) {
  const std::string daemon = "the daemon at " + address.text();
  switch (status.error_code()) {
    case StatusCode::OK:
      return;
    case StatusCode::UNAVAILABLE:
      fail_as(ErrorKind::kUnavailable, daemon,
              " is unavailable: ", cause_in(status.error_message()),
              address.is_tls && status.error_message().find("handshake") != std::string::npos
                  ? "; its certificate must be for that name, and be given to `onecc login`"
                  : "");
    case StatusCode::CANCELLED:
      fail_as(ErrorKind::kUnavailable, daemon, " stopped before the work was done");
    case StatusCode::DEADLINE_EXCEEDED:
      fail_as(ErrorKind::kUnavailable, daemon, " did not answer in ", kSilenceLimit.count() / 1000,
              " seconds");
    case StatusCode::UNIMPLEMENTED:
      fail_as(ErrorKind::kUnavailable, "the server at ", address.text(),
              " is not an oned that this onecc can work with");
    case StatusCode::INVALID_ARGUMENT:
      fail_as(ErrorKind::kUsage, daemon, " refused: ", status.error_message());
    case StatusCode::NOT_FOUND:
      fail(status.error_message());
    case StatusCode::PERMISSION_DENIED:
    case StatusCode::UNAUTHENTICATED:
    case StatusCode::RESOURCE_EXHAUSTED:
      fail(daemon, " refused: ", status.error_message());
    case StatusCode::DATA_LOSS:
      fail_as(
          ErrorKind::kUnavailable,
          "an input file changed while it was being read: its content does not have its digest");
    default:
      // gRPC has no words for a request that does not parse, as the stand-in for a large one.
      require(
          status.error_code() != StatusCode::INTERNAL || !status.error_message().empty(), daemon,
          " could not read the request, whose list of files may be past its --request_megabytes");
      fail_as(ErrorKind::kUnavailable, daemon, " failed: ", status.error_message());
  }
}

}  // namespace

struct Connection::Stubs {
  std::optional<Channel> channel;
  std::unique_ptr<v1::Daemon::Stub> daemon;
  std::unique_ptr<v1::Jobs::Stub> jobs;

  grpc::Status get_status(v1::DaemonStatus& status) const {
    BriefContext context(*channel);
    return daemon->GetStatus(&context, {}, &status);
  }
};

Connection::Connection(Address address, const Login& login)
    : address_(std::move(address)), stubs_(std::make_unique<Stubs>()) {
  keep_grpc_running();
  const auto& channel = stubs_->channel.emplace(address_, Channel::Use::kJobs, login).get();
  stubs_->daemon = v1::Daemon::NewStub(channel);
  stubs_->jobs = v1::Jobs::NewStub(channel);
}

Connection::Connection(Connection&&) noexcept = default;
Connection& Connection::operator=(Connection&&) noexcept = default;
Connection::~Connection() = default;

std::optional<v1::DaemonStatus> Connection::probe() {
  v1::DaemonStatus status;
  const grpc::Status result = stubs_->get_status(status);
  const StatusCode code = result.error_code();
  if (code == StatusCode::UNAVAILABLE || code == StatusCode::CANCELLED) return std::nullopt;
  check(result, address_);
  return status;
}

v1::DaemonStatus Connection::status() {
  v1::DaemonStatus status;
  check(stubs_->get_status(status), address_);
  return status;
}

v1::DaemonStatus Connection::status_with_backends() {
  BriefContext context(*stubs_->channel);
  v1::GetStatusRequest request;
  request.set_try_backends(true);
  v1::DaemonStatus status;
  check(stubs_->daemon->GetStatus(&context, request, &status), address_);
  return status;
}

v1::DaemonStatus Connection::start_shutdown() {
  BriefContext context(*stubs_->channel);
  v1::DaemonStatus status;
  check(stubs_->daemon->Shutdown(&context, {}, &status), address_);
  return status;
}

void Connection::exchange(const char* method, const Message& request, Message& response) {
  const std::string path = concat("/oned.v1.", method);
  JobsContext context(*stubs_->channel);
  check(grpc::internal::BlockingUnaryCall(stubs_->channel->get().get(),
                                          RpcMethod(path.c_str(), RpcMethod::NORMAL_RPC), &context,
                                          request, &response),
        address_);
}

void Connection::stream(const char* method, const Message& request, Message& reply,
                        const std::function<void()>& on_reply) {
  const std::string path = concat("/oned.v1.", method);
  JobsContext context(*stubs_->channel);
  const std::unique_ptr<grpc::ClientReader<Message>> reader(
      grpc::internal::ClientReaderFactory<Message>::Create(
          stubs_->channel->get().get(), RpcMethod(path.c_str(), RpcMethod::SERVER_STREAMING),
          &context, request));
  while (reader->Read(&reply)) on_reply();
  check(reader->Finish(), address_);
}

void Connection::upload(const std::map<std::string, LocalBlob>& blobs, Reporter& reporter) {
  v1::Digests all;
  v1::Digests missing;
  for (const auto& [digest, blob] : blobs) all.add_digests(digest);
  JobsContext find_context(*stubs_->channel);
  check(stubs_->jobs->FindMissingBlobs(&find_context, all, &missing), address_);

  uint64_t total = 0;
  for (const std::string& digest : missing.digests()) total += blobs.at(digest).size;
  reporter.detail(concat("uploading ", missing.digests_size(), " of ", blobs.size(), " files (",
                         total, " bytes)"));
  if (missing.digests().empty()) return;

  JobsContext context(*stubs_->channel);
  v1::UploadBlobsResponse response;
  const auto stream = stubs_->jobs->UploadBlobs(&context, &response);
  const auto send = [&](const v1::BlobChunk& chunk) {
    if (stream->Write(chunk)) return;
    check(stream->Finish(), address_);
    fail_as(ErrorKind::kUnavailable, "the daemon ended the upload early");
  };
  uint64_t sent = 0;
  for (const std::string& digest : missing.digests()) {
    v1::BlobChunk chunk;
    chunk.set_announced_size(blobs.at(digest).size);
    read_in_chunks(blobs.at(digest).path, v1::kChunkBytes, [&](std::string& data) {
      chunk.mutable_data()->swap(data);
      send(chunk);
      chunk.clear_announced_size();
      sent += chunk.data().size();
      if (total >= kLongUploadBytes) reporter.progress("uploading", sent, total);
    });
    chunk.clear_data();
    chunk.set_digest(digest);
    send(chunk);
  }
  stream->WritesDone();
  check(stream->Finish(), address_);
}

v1::Outcome Connection::run(const v1::RunRequest& request,
                            const std::function<void(const v1::JobEvent&)>& on_event) {
  JobsContext context(*stubs_->channel);
  const auto stream = stubs_->jobs->Run(&context, request);
  std::optional<v1::Outcome> outcome;
  for (v1::JobEvent event; stream->Read(&event);) {
    if (event.has_outcome()) {
      outcome = event.outcome();
    } else {
      on_event(event);
    }
  }
  const grpc::Status status = stream->Finish();
  if (outcome) return *outcome;
  check(status, address_);
  fail_as(ErrorKind::kUnavailable, "the daemon ended the job without an outcome");
}

}  // namespace oned
