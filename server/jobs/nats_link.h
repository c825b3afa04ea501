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
  /// Fails at once while it is not connected. The first call that succeeds creates the streams.
  jsCtx* context();
  /// Fails as unavailable.
  static void check(natsStatus status);

  std::optional<Ledger::Entry> last(Stream stream, const std::string& key);
  /// False if the options' expectation was wrong, or their id has been used.
  bool publish(Stream stream, const std::string& key, std::string_view data,
               jsPubOptions options = {});
  /// Each key under the prefix, with its number of messages.
  std::vector<std::pair<std::string, size_t>> keys(Stream stream, const std::string& prefix);

 private:
  void add_stream(Stream stream) const;

  const NatsSettings settings_;
  int replicas_ = 1;
  NatsHandle<natsConnection> connection_{nullptr, natsConnection_Destroy};
  NatsHandle<jsCtx> context_{nullptr, jsCtx_Destroy};
  std::mutex preparing_;
  std::atomic<bool> is_prepared_ = false;
};

}  // namespace oned
