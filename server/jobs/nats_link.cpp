#include "server/jobs/nats_link.h"

#include <cstring>

#include "core/base/error.h"
#include "core/options/spelling.h"
#include "server/log.h"

namespace oned {
namespace {

constexpr int64_t kRequestPatienceMs = 3000, kReconnectPauseMs = 250, kPingIntervalMs = 3000;
/// The library has no code for success, and nothing here looks for this one.
constexpr jsErrCode kOtherCode = JSBadRequestErr;

void note_connection(natsConnection* connection, void* /*closure*/) {
  const bool is_up = natsConnection_Status(connection) == NATS_CONN_STATUS_CONNECTED;
  log(is_up ? Severity::kInfo : Severity::kWarning,
      is_up ? "connected to NATS" : "not connected to NATS");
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
  const NatsHandle<natsOptions> owner(options, natsOptions_Destroy);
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
  if (!settings_.authority_file.empty()) {
    check(natsOptions_SetSecure(options, true));
    require(
        natsOptions_LoadCATrustedCertificates(options, settings_.authority_file.c_str()) == NATS_OK,
        "cannot read the certificates in ", settings_.authority_file);
  }
  natsConnection* connection = nullptr;
  const natsStatus status = natsConnection_Connect(&connection, options);
  connection_.reset(connection);
  // The library's own text may have the URL, and so a password.
  require(status == NATS_OK || status == NATS_NOT_YET_CONNECTED,
          "cannot use --nats: ", natsStatus_GetText(status));
  note_connection(connection, nullptr);
  jsOptions patience{.Wait = kRequestPatienceMs};
  jsCtx* context = nullptr;
  check(natsConnection_JetStream(&context, connection, &patience));
  context_.reset(context);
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
  const natsStatus status = js_AddStream(nullptr, context_.get(), &config, nullptr, &code);
  if (code != JSStreamNameExistErr) check(status);  // The first daemon has chosen its settings.
}

jsCtx* NatsLink::context() {
  if (natsConnection_Status(connection_.get()) != NATS_CONN_STATUS_CONNECTED) {
    fail_as(ErrorKind::kUnavailable,
            "it is not connected to NATS, whose servers are down or refuse its credentials");
  }
  if (!is_prepared_) {
    const std::lock_guard lock(preparing_);
    for (const Stream stream : {kValues, kWork, kChunks}) {
      if (!is_prepared_) add_stream(stream);
    }
    is_prepared_ = true;
  }
  return context_.get();
}

std::optional<Ledger::Entry> NatsLink::last(Stream stream, const std::string& key) {
  natsMsg* message = nullptr;
  jsErrCode code = kOtherCode;
  // The stream's leader answers this, so it is never stale.
  const natsStatus status = js_GetLastMsg(&message, context(), stream.name,
                                          (stream.prefix + key).c_str(), nullptr, &code);
  if (code == JSNoMessageFoundErr) return std::nullopt;
  check(status);
  const NatsHandle<natsMsg> owner(message, natsMsg_Destroy);
  const char* data = natsMsg_GetData(message);
  return Ledger::Entry{{data, data + natsMsg_GetDataLength(message)}, natsMsg_GetSequence(message)};
}

bool NatsLink::publish(Stream stream, const std::string& key, std::string_view data,
                       jsPubOptions options) {
  jsErrCode code = kOtherCode;
  jsPubAck* receipt = nullptr;
  const natsStatus status = js_Publish(&receipt, context(), (stream.prefix + key).c_str(),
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
  check(js_GetStreamInfo(&info, context(), stream.name, &options, nullptr));
  const NatsHandle<jsStreamInfo> owner(info, jsStreamInfo_Destroy);
  std::vector<std::pair<std::string, size_t>> found;
  for (int i = 0; info->State.Subjects != nullptr && i < info->State.Subjects->Count; ++i) {
    const jsStreamStateSubject& subject = info->State.Subjects->List[i];
    found.emplace_back(subject.Subject + std::strlen(stream.prefix), subject.Msgs);
  }
  return found;
}

}  // namespace oned
