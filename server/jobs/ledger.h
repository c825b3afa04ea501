#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace oned {

/// The one authority on jobs: SQLite for a single daemon, and NATS for a farm. It has values that
/// change by compare-and-swap, queues of job ids, and a safe place for blobs. Thread-safe. A call
/// that fails as unavailable may have taken effect.
class Ledger {
 public:
  struct Entry {
    std::string value;
    uint64_t revision = 0;
  };
  /// The jobs of one user that have the same priority and needs.
  struct Queue {
    std::string user;
    int priority = 0;
    std::vector<std::string> needs;
    /// With those that are being worked on.
    size_t length = 0;

    /// One word, which the length has no part in.
    std::string name() const;
    static Queue named(std::string_view name, size_t length);
  };
  /// A job's id, which nobody else gets while this lives and is kept alive. Unless it was settled,
  /// it comes again.
  class Delivery {
   public:
    virtual ~Delivery() = default;
    virtual void keep_alive() = 0;
    virtual void settle() = 0;

    std::string id;
    /// Tells apart the queue's entries for one job. 0 where a job has only one.
    int64_t entry = 0;
    /// False if the queue knows of no earlier delivery of this entry. It may have forgotten one.
    bool may_be_repeated = true;
    /// Set if another attempt has the job. The entry then comes again only when its lease runs out.
    bool has_moved_on = false;
  };

  virtual ~Ledger() = default;

  /// A key is words of letters, digits, '_' and '-', with dots between them. Other text goes in as
  /// its digest. A cluster that has just changed its leader may not show the last writes yet.
  virtual std::optional<Entry> get(const std::string& key) = 0;
  /// False if the key's revision is another. That of an absent key is 0.
  virtual bool put(const std::string& key, const std::string& value,
                   std::optional<uint64_t> revision) = 0;
  /// `prefix` ends in a dot.
  virtual std::vector<std::string> keys(const std::string& prefix) = 0;
  /// A key, or all under a prefix.
  virtual void erase(const std::string& key) = 0;
  /// What `changes` does is on disk afterwards. Where that is possible, all or none of it is.
  virtual void commit(const std::function<void()>& changes) { changes(); }

  /// One that is queued already may come twice.
  virtual void enqueue(const Queue& queue, const std::string& id) = 0;
  /// Those that are not empty.
  virtual std::vector<Queue> queues() = 0;
  /// The oldest that nobody has, or null.
  virtual std::unique_ptr<Delivery> take(const Queue& queue) = 0;
  /// Of a job that has ended. It may still be delivered.
  virtual void withdraw(const Queue& /*queue*/, const std::string& /*id*/) {}
  /// The jobs that need the daemon's own store to keep their blobs.
  virtual std::vector<std::string> dependent_jobs() { return {}; }

  virtual bool is_shared() const = 0;
  /// Makes a file of the daemon's store outlast a failure of the daemon.
  virtual void keep_blob(const std::string& user, const std::string& digest,
                         const std::filesystem::path& file) = 0;
  /// False if the user has no such blob here.
  virtual bool fetch_blob(const std::string& /*user*/, const std::string& /*digest*/,
                          const std::filesystem::path& /*target*/) {
    return false;
  }

  /// Stores what `change` makes of the value, which is empty if the key is absent, unless that
  /// returns false. It is called again if somebody else was quicker.
  void update(const std::string& key, const std::function<bool(std::string& value)>& change);
};

std::unique_ptr<Ledger> open_sqlite_ledger(const std::filesystem::path& file);

struct NatsSettings {
  /// With commas between them.
  std::string urls;
  std::string credentials_file;
  std::string authority_file;
  /// 0 for 3 if that many servers are named, and else 1.
  int replicas = 0;
  /// A job whose daemon has been silent for this long goes to another.
  std::chrono::duration<double> lease{};
  std::chrono::duration<double> retention{};
};
/// It does not wait for the servers, and reconnects for ever.
std::unique_ptr<Ledger> open_nats_ledger(const NatsSettings& settings);

double seconds_since_1970();

}  // namespace oned
