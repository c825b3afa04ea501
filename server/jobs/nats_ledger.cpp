#include <map>

#include "core/base/digest_of.h"
#include "core/base/file.h"
#include "core/base/file_chunks.h"
#include "server/jobs/nats_link.h"

namespace oned {
namespace {

using namespace std::chrono_literals;

/// With base64, it stays below the servers' default of 1 MiB for a message.
constexpr size_t kChunkBytes = 256 << 10;
constexpr int64_t kMaxRunningJobs = 100'000;
/// A fetch waits that long when all of a queue's jobs are running.
constexpr std::chrono::milliseconds kFetchPatience = 150ms, kReturnPause = 500ms;

class NatsDelivery final : public Ledger::Delivery {
 public:
  NatsDelivery(std::shared_ptr<natsSubscription> subscription, natsMsg* message)
      : subscription_(std::move(subscription)), message_(message, natsMsg_Destroy) {
    id.assign(natsMsg_GetData(message), natsMsg_GetDataLength(message));
    jsMsgMetaData* facts = nullptr;
    NatsLink::check(natsMsg_GetMetaData(&facts, message));
    entry = facts->Timestamp;
    may_be_repeated = facts->NumDelivered > 1;
    jsMsgMetaData_Destroy(facts);
  }
  /// If one of these is lost, the lease runs out and the job comes again.
  ~NatsDelivery() override {
    if (!is_settled_ && !has_moved_on)
      natsMsg_NakWithDelay(message_.get(), kReturnPause / 1ms, nullptr);
  }
  void keep_alive() override { natsMsg_InProgress(message_.get(), nullptr); }
  void settle() override {
    is_settled_ = true;
    natsMsg_Ack(message_.get(), nullptr);
  }

 private:
  /// The message is acknowledged through it, but does not keep it.
  std::shared_ptr<natsSubscription> subscription_;
  NatsHandle<natsMsg> message_;
  bool is_settled_ = false;
};

class NatsLedger final : public Ledger {
 public:
  explicit NatsLedger(const NatsSettings& settings) : link_(settings) {}

  std::optional<Entry> get(const std::string& key) override {
    return link_.last(NatsLink::kValues, key);
  }

  bool put(const std::string& key, const std::string& value,
           std::optional<uint64_t> revision) override {
    // A cluster of NATS 2.9 checks the revision before it has agreed on an order, so two writers
    // can both pass. It checks ids afterwards, and so takes only one successor of each revision.
    const std::string successor = concat("after ", revision.value_or(0));
    return link_.publish(NatsLink::kValues, key, value,
                         {.MsgId = revision > 0U ? successor.c_str() : nullptr,
                          .ExpectLastSubjectSeq = revision.value_or(0),
                          .ExpectNoMessage = revision == 0U});
  }

  std::vector<std::string> keys(const std::string& prefix) override {
    std::vector<std::string> found;
    for (auto& [key, count] : link_.keys(NatsLink::kValues, prefix))
      found.push_back(std::move(key));
    return found;
  }

  void erase(const std::string& key) override {
    const std::string subject =
        concat(NatsLink::kValues.prefix, key, key.ends_with('.') ? ">" : "");
    jsOptions options{};
    options.Stream.Purge.Subject = subject.c_str();
    NatsLink::check(
        js_PurgeStream(link_.context().get(), NatsLink::kValues.name, &options, nullptr));
  }

  void enqueue(const Queue& queue, const std::string& id) override {
    link_.publish(NatsLink::kWork, queue.name(), id, {.MsgId = id.c_str()});
  }

  std::vector<Queue> queues() override {
    std::vector<Queue> all;
    for (const auto& [name, length] : link_.keys(NatsLink::kWork, ""))
      all.push_back(Queue::named(name, length));
    return all;
  }

  std::unique_ptr<Delivery> take(const Queue& queue) override {
    const std::lock_guard lock(taking_);
    const std::string name = queue.name();
    if (const uint64_t now = link_.epoch(); std::exchange(epoch_, now) != now)
      subscriptions_.clear();
    if (!subscriptions_.contains(name)) subscriptions_.emplace(name, subscribe(name));
    natsMsgList messages{};
    jsFetchRequest request = {.Expires = kFetchPatience / 1ns, .Batch = 1, .NoWait = true};
    const natsStatus status =
        natsSubscription_FetchRequest(&messages, subscriptions_.at(name).get(), &request);
    if (status != NATS_OK || messages.Count == 0) return nullptr;
    natsMsg* message = std::exchange(messages.Msgs[0], nullptr);
    natsMsgList_Destroy(&messages);
    return std::make_unique<NatsDelivery>(subscriptions_.at(name), message);
  }

  bool is_shared() const override { return true; }

  /// A claim says how many chunks there are, and when they were written.
  void keep_blob(const std::string& user, const std::string& digest,
                 const std::filesystem::path& file) override {
    if (const std::optional<Entry> claim = get(claim_key(user, digest))) {
      const double written = std::stod(claim->value.substr(claim->value.find(' ')));
      if (seconds_since_1970() < written + link_.settings().retention.count() / 4) return;
    }
    const auto start = static_cast<int64_t>(seconds_since_1970());
    size_t count = 0;
    read_in_chunks(file, kChunkBytes, [&](std::string_view chunk) {
      link_.publish(NatsLink::kChunks, concat(digest, '.', count++), chunk);
    });
    put(claim_key(user, digest), concat(count, ' ', start), std::nullopt);
  }

  bool fetch_blob(const std::string& user, const std::string& digest,
                  const std::filesystem::path& target) override {
    const std::optional<Entry> claim = get(claim_key(user, digest));
    if (!claim) return false;
    AtomicFile file(target);
    Sha256 hash;
    for (size_t i = 0, count = std::stoul(claim->value); i < count; ++i) {
      const std::optional<Entry> chunk = link_.last(NatsLink::kChunks, concat(digest, '.', i));
      if (!chunk) return false;
      file.write(chunk->value);
      hash.update(chunk->value);
    }
    if (hash.finish() != digest) return false;
    file.commit();
    return true;
  }

 private:
  static std::string claim_key(const std::string& user, const std::string& digest) {
    return concat("claim.", user, '.', digest);
  }

  NatsHandle<natsSubscription> subscribe(const std::string& queue) {
    const std::string subject = NatsLink::kWork.prefix + queue,
                      durable = digest_of(queue).substr(0, 24);
    jsConsumerConfig config;
    jsConsumerConfig_Init(&config);
    config.Durable = durable.c_str();
    config.FilterSubject = subject.c_str();
    config.AckPolicy = js_AckExplicit;
    config.AckWait = std::chrono::round<std::chrono::nanoseconds>(link_.settings().lease).count();
    config.MaxDeliver = -1;  // A job's record counts its attempts, so none is left stranded.
    // By default, only 1000 jobs of a queue could run at once. The library does not pass -1 on.
    config.MaxAckPending = kMaxRunningJobs;
    const std::shared_ptr context = link_.context();
    jsErrCode code = JSBadRequestErr;
    const auto add = [&] {
      return js_AddConsumer(nullptr, context.get(), NatsLink::kWork.name, &config, nullptr, &code);
    };
    natsStatus status = add();
    if (code == JSConsumerMaxPendingAckExcessErr) {  // The servers then use their own limit.
      config.MaxAckPending = 0;
      status = add();
    }
    NatsLink::check(status);
    jsSubOptions binding;
    jsSubOptions_Init(&binding);
    binding.Stream = NatsLink::kWork.name;
    binding.Consumer = durable.c_str();
    natsSubscription* subscription = nullptr;
    NatsLink::check(js_PullSubscribe(&subscription, context.get(), subject.c_str(), durable.c_str(),
                                     nullptr, &binding, nullptr));
    return {subscription, natsSubscription_Destroy};
  }

  NatsLink link_;
  std::mutex taking_;
  std::map<std::string, std::shared_ptr<natsSubscription>> subscriptions_;
  /// The link's, when they were made.
  uint64_t epoch_ = 0;
};

}  // namespace

std::unique_ptr<Ledger> open_nats_ledger(const NatsSettings& settings) {
  return std::make_unique<NatsLedger>(settings);
}

}  // namespace oned
