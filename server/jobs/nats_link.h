#pragma once

#include <nats/nats.h>

#include <atomic>
#include <mutex>

#include "server/jobs/ledger.h"

namespace oned {

template <class T>
using NatsHandle = std::unique_ptr<T, void (*)(T*)>;

/// A connection to JetStream, with the farm's streams. Thread-safe.
class NatsLink {
 public:
  /// Its name has the layout's version.
  struct Stream {
    const char* name;
    const char* prefix;
  };
  /// The values, as a key-value bucket has them; the work queue; and the blobs' chunks.
  static constexpr Stream kValues = {"ONED1_VALUES", "oned1.value."},
                          kWork = {"ONED1_WORK", "oned1.work."},
                          kChunks = {"ONED1_CHUNKS", "oned1.chunk."};

  explicit NatsLink(NatsSettings settings);

  const NatsSettings& settings() const { return settings_; }
  /// Fails at once while it is not connected. It creates the streams where they may be absent.
  std::shared_ptr<jsCtx> context();
  /// It changes whenever the servers may have lost their consumers.
  uint64_t epoch() const { return epoch_; }
  /// Fails as unavailable.
  static void check(natsStatus status);

  std::optional<Ledger::Entry> last(Stream stream, const std::string& key);
  /// False if the options' expectation was wrong, or their id has been used.
  bool publish(Stream stream, const std::string& key, std::string_view data,
               jsPubOptions options = {});
  /// Each key under the prefix, with its number of messages.
  std::vector<std::pair<std::string, size_t>> keys(Stream stream, const std::string& prefix);

 private:
  struct Session {
    NatsHandle<natsConnection> connection{nullptr, natsConnection_Destroy};
    NatsHandle<jsCtx> context{nullptr, jsCtx_Destroy};
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
    uint64_t reconnections = 0;
  };

  // These need the lock.
  void connect();
  void add_stream(Stream stream) const;

  /// The same as the other, but it has streams that are gone made again.
  void check(natsStatus status, jsErrCode code);

  const NatsSettings settings_;
  int replicas_ = 1;
  NatsHandle<natsOptions> options_{nullptr, natsOptions_Destroy};
  std::mutex mutex_;
  std::shared_ptr<Session> session_;
  std::atomic<bool> has_streams_ = false;
  std::atomic<uint64_t> epoch_ = 0;
};

}  // namespace oned
