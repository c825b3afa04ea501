#include "server/jobs/nats_link.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/error.h"
#include "core/options/spelling.h"
#include "server/log.h"

namespace oned {
namespace {

constexpr int64_t kRequestPatienceMs = 3000, kReconnectPauseMs = 250, kPingIntervalMs = 3000;
constexpr std::chrono::seconds kShortestSession{3};
/// The library has no code for success, and nothing here looks for this one.
constexpr jsErrCode kOtherCode = JSBadRequestErr;

void note_connection(natsConnection* connection, void* /*closure*/) {
  const bool is_up = natsConnection_Status(connection) == NATS_CONN_STATUS_CONNECTED;
  log(is_up ? Severity::kInfo : Severity::kWarning,
      is_up ? "connected to NATS" : "not connected to NATS");
}

uint64_t reconnections_of(natsConnection* connection) {
  natsStatistics* statistics = nullptr;
  NatsLink::check(natsStatistics_Create(&statistics));
  const NatsHandle<natsStatistics> owner(statistics, natsStatistics_Destroy);
  uint64_t count = 0;
  natsConnection_GetStats(connection, statistics);
  natsStatistics_GetCounts(statistics, nullptr, nullptr, nullptr, nullptr, &count);
  return count;
}

}  // namespace

NatsLink::NatsLink(NatsSettings settings) : settings_(std::move(settings)) {
  const std::vector<std::string> urls = comma_list(settings_.urls);
  std::vector<const char*> servers;
  servers.reserve(urls.size());
  for (const std::string& url : urls) servers.push_back(url.c_str());
  replicas_ = settings_.replicas > 0 ? settings_.replicas : urls.size() >= 3 ? 3 : 1;

  natsOptions* options = nullptr;
  check(natsOptions_Create(&options));
  options_.reset(options);
  check(natsOptions_SetServers(options, servers.data(), static_cast<int>(servers.size())));
  natsOptions_SetName(options, "oned");
  natsOptions_SetSendAsap(options, true);
  natsOptions_SetMaxReconnect(options, -1);
  natsOptions_SetReconnectWait(options, kReconnectPauseMs);
  natsOptions_SetPingInterval(options, kPingIntervalMs);
  natsOptions_SetRetryOnFailedConnect(options, true, note_connection, nullptr);
  natsOptions_SetDisconnectedCB(options, note_connection, nullptr);
  natsOptions_SetReconnectedCB(options, note_connection, nullptr);
  if (!settings_.credentials_file.empty()) {
    check(natsOptions_SetUserCredentialsFromFiles(options, settings_.credentials_file.c_str(),
                                                  nullptr));
  }
  // The library ignores the scheme, and would send the password to a server that offers no TLS.
  const auto names_tls = [](const std::string& url) { return lower_case(url).starts_with("tls:"); };
  if (!settings_.authority_file.empty() || std::ranges::any_of(urls, names_tls))
    check(natsOptions_SetSecure(options, true));
  if (!settings_.authority_file.empty()) {
    require(
        natsOptions_LoadCATrustedCertificates(options, settings_.authority_file.c_str()) == NATS_OK,
        "cannot read the certificates in ", settings_.authority_file);
  }
  connect();
}

void NatsLink::connect() {
  const auto session = std::make_shared<Session>();
  natsConnection* connection = nullptr;
  const natsStatus status = natsConnection_Connect(&connection, options_.get());
  session->connection.reset(connection);
  if (status != NATS_OK && status != NATS_NOT_YET_CONNECTED) {
    // The library's own text may have the URL, and so a password.
    fail_as(session_ ? ErrorKind::kUnavailable : ErrorKind::kBadInput,
            "cannot use --nats: ", natsStatus_GetText(status));
  }
  note_connection(connection, nullptr);
  jsOptions patience{.Wait = kRequestPatienceMs};
  jsCtx* context = nullptr;
  check(natsConnection_JetStream(&context, connection, &patience));
  session->context.reset(context);
  session_ = session;
  ++epoch_;
}

void NatsLink::check(natsStatus status, jsErrCode code) {
  if (code == JSStreamNotFoundErr) has_streams_ = false;
  check(status);
}

void NatsLink::check(natsStatus status) {
  if (status == NATS_OK) return;
  const char* detail = status == NATS_ERR ? nats_GetLastError(nullptr) : nullptr;
  fail_as(ErrorKind::kUnavailable, "NATS has failed (",
          detail != nullptr ? detail : natsStatus_GetText(status), ')');
}

void NatsLink::add_stream(Stream stream) const {
  const bool is_queue = std::strcmp(stream.name, kWork.name) == 0;
  const std::string subject = concat(stream.prefix, '>');
  const char* subjects = subject.c_str();
  jsStreamConfig config;
  jsStreamConfig_Init(&config);
  config.Name = stream.name;
  config.Subjects = &subjects;
  config.SubjectsLen = 1;
  config.Replicas = replicas_;
  config.Retention = is_queue ? js_WorkQueuePolicy : js_LimitsPolicy;
  config.MaxMsgsPerSubject = is_queue ? -1 : 1;
  config.MaxAge = std::chrono::round<std::chrono::nanoseconds>(settings_.retention).count();
  jsErrCode code = kOtherCode;
  const natsStatus status = js_AddStream(nullptr, session_->context.get(), &config, nullptr, &code);
  if (code != JSStreamNameExistErr) check(status);  // The first daemon has chosen its settings.
}

std::shared_ptr<jsCtx> NatsLink::context() {
  const std::lock_guard lock(mutex_);
  // The library gives up for good when a server has refused its credentials twice.
  if (natsConnection_IsClosed(session_->connection.get()) &&
      std::chrono::steady_clock::now() > session_->start + kShortestSession)
    connect();
  if (natsConnection_Status(session_->connection.get()) != NATS_CONN_STATUS_CONNECTED) {
    fail_as(ErrorKind::kUnavailable,
            "it is not connected to NATS, whose servers are down or refuse its credentials");
  }
  const uint64_t reconnections = reconnections_of(session_->connection.get());
  if (std::exchange(session_->reconnections, reconnections) != reconnections) ++epoch_;
  if (!has_streams_) {
    for (const Stream stream : {kValues, kWork, kChunks}) add_stream(stream);
    has_streams_ = true;
    ++epoch_;
  }
  return {session_, session_->context.get()};
}

std::optional<Ledger::Entry> NatsLink::last(Stream stream, const std::string& key) {
  natsMsg* message = nullptr;
  jsErrCode code = kOtherCode;
  // The stream's leader answers this, where a direct get could come from a replica that lags.
  const natsStatus status = js_GetLastMsg(&message, context().get(), stream.name,
                                          (stream.prefix + key).c_str(), nullptr, &code);
  if (code == JSNoMessageFoundErr) return std::nullopt;
  check(status, code);
  const NatsHandle<natsMsg> owner(message, natsMsg_Destroy);
  const char* data = natsMsg_GetData(message);
  return Ledger::Entry{{data, data + natsMsg_GetDataLength(message)}, natsMsg_GetSequence(message)};
}

bool NatsLink::publish(Stream stream, const std::string& key, std::string_view data,
                       jsPubOptions options) {
  jsErrCode code = kOtherCode;
  jsPubAck* receipt = nullptr;
  const natsStatus status = js_Publish(&receipt, context().get(), (stream.prefix + key).c_str(),
                                       data.data(), static_cast<int>(data.size()), &options, &code);
  if (code == JSStreamWrongLastSequenceErr) return false;
  check(status);
  const NatsHandle<jsPubAck> owner(receipt, jsPubAck_Destroy);
  return !receipt->Duplicate;
}

std::vector<std::pair<std::string, size_t>> NatsLink::keys(Stream stream,
                                                           const std::string& prefix) {
  const std::string filter = concat(stream.prefix, prefix, '>');
  jsOptions options{};
  options.Stream.Info.SubjectsFilter = filter.c_str();
  jsStreamInfo* info = nullptr;
  jsErrCode code = kOtherCode;
  const natsStatus status = js_GetStreamInfo(&info, context().get(), stream.name, &options, &code);
  check(status, code);
  const NatsHandle<jsStreamInfo> owner(info, jsStreamInfo_Destroy);
  std::vector<std::pair<std::string, size_t>> found;
  for (int i = 0; info->State.Subjects != nullptr && i < info->State.Subjects->Count; ++i) {
    const jsStreamStateSubject& subject = info->State.Subjects->List[i];
    found.emplace_back(subject.Subject + std::strlen(stream.prefix), subject.Msgs);
  }
  return found;
}

}  // namespace oned
