#include <sqlite3.h>

#include <map>
#include <mutex>
#include <set>

#include "core/base/error.h"
#include "server/durable.h"
#include "server/jobs/ledger.h"

namespace oned {
namespace {

/// The database's user_version counts those that it has had.
constexpr const char* kMigrations[] = {
    "CREATE TABLE entries(key TEXT PRIMARY KEY, value BLOB NOT NULL, revision INTEGER NOT NULL);"
    "CREATE TABLE waiting(place INTEGER PRIMARY KEY, queue TEXT NOT NULL, job TEXT NOT NULL "
    "UNIQUE);",
};

class Database {
 public:
  using Row = std::vector<std::string>;

  explicit Database(const std::filesystem::path& file) : name_(file) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open(file.c_str(), &opened);
    handle_.reset(opened);
    check(status);
  }

  void run_script(const std::string& sql) {
    check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  bool is_in_transaction() const { return sqlite3_get_autocommit(handle_.get()) == 0; }

  /// Arguments are bound as text, which holds any bytes.
  std::vector<Row> run(const char* sql, std::initializer_list<std::string_view> arguments = {}) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(handle_.get(), sql, -1, &statement, nullptr));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
    for (int place = 0; const std::string_view text : arguments) {
      check(sqlite3_bind_text64(statement, ++place, text.empty() ? "" : text.data(), text.size(),
                                SQLITE_STATIC, SQLITE_UTF8));
    }
    std::vector<Row> rows;
    int status = SQLITE_OK;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
      Row& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(statement); ++column) {
        const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
        row.emplace_back(bytes, bytes + sqlite3_column_bytes(statement, column));
      }
    }
    if (status != SQLITE_DONE) check(status);
    return rows;
  }

 private:
  void check(int status) const {
    if (status != SQLITE_OK)
      fail_as(ErrorKind::kUnavailable, "cannot use ", name_, ": ", sqlite3_errmsg(handle_.get()));
  }

  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

class SqliteLedger final : public Ledger {
 public:
  explicit SqliteLedger(const std::filesystem::path& file) : database_(file) {
    // Before the first read, or the log takes shared memory, which network file systems lack.
    database_.run_script("PRAGMA locking_mode=EXCLUSIVE");
    const size_t version = std::stoul(database_.run("PRAGMA user_version")[0][0]);
    require(version <= std::size(kMigrations), file.string(),
            " was written by a later version of oned");
    // Only commit() waits for the disk.
    database_.run_script(
        "PRAGMA synchronous=OFF; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL");
    for (size_t done = version; done < std::size(kMigrations); ++done) {
      database_.run_script(
          concat("BEGIN;", kMigrations[done], "PRAGMA user_version=", done + 1, ";COMMIT"));
    }
    load_queues();
  }

  std::optional<Entry> get(const std::string& key) override {
    const std::lock_guard lock(mutex_);
    std::vector rows = database_.run("SELECT value, revision FROM entries WHERE key = ?", {key});
    if (rows.empty()) return std::nullopt;
    return Entry{std::move(rows[0][0]), std::stoull(rows[0][1])};
  }

  bool put(const std::string& key, const std::string& value,
           std::optional<uint64_t> revision) override {
    const std::lock_guard lock(mutex_);
    if (revision && *revision != get(key).value_or(Entry()).revision) return false;
    database_.run(
        "INSERT INTO entries VALUES (?1, CAST(?2 AS BLOB), 1) "
        "ON CONFLICT DO UPDATE SET value = excluded.value, revision = revision + 1",
        {key, value});
    return true;
  }

  std::vector<std::string> keys(const std::string& prefix) override {
    const std::lock_guard lock(mutex_);
    return column(
        database_.run("SELECT key FROM entries WHERE key > ?1 AND key < ?1 || '~'", {prefix}));
  }

  void erase(const std::string& key) override {
    const std::lock_guard lock(mutex_);
    database_.run("DELETE FROM entries WHERE key BETWEEN ? AND ?",
                  {key, key.ends_with('.') ? key + '~' : key});
  }

  void commit(const std::function<void()>& changes) override {
    const std::lock_guard lock(mutex_);
    database_.run_script("PRAGMA synchronous=FULL; BEGIN");
    try {
      changes();
      database_.run_script("COMMIT; PRAGMA synchronous=NORMAL");
    } catch (...) {
      // After a full disk or an I/O error, SQLite may have rolled back by itself.
      if (database_.is_in_transaction()) database_.run_script("ROLLBACK");
      database_.run_script("PRAGMA synchronous=NORMAL");
      load_queues();
      throw;
    }
  }

  void enqueue(const Queue& queue, const std::string& id) override {
    const std::lock_guard lock(mutex_);
    const std::string name = queue.name();
    for (const Database::Row& added :
         database_.run("INSERT OR IGNORE INTO waiting(queue, job) VALUES (?, ?) RETURNING place",
                       {name, id})) {
      queues_[name][std::stoll(added[0])] = id;
    }
  }

  std::vector<Queue> queues() override {
    const std::lock_guard lock(mutex_);
    std::vector<Queue> all;
    all.reserve(queues_.size());
    for (const auto& [name, jobs] : queues_) all.push_back(Queue::named(name, jobs.size()));
    return all;
  }

  std::unique_ptr<Delivery> take(const Queue& queue) override {
    const std::lock_guard lock(mutex_);
    const auto jobs = queues_.find(queue.name());
    if (jobs == queues_.end()) return nullptr;
    for (const auto& [place, id] : jobs->second) {
      if (taken_.insert(id).second) return std::make_unique<Taken>(*this, queue, id);
    }
    return nullptr;
  }

  void withdraw(const Queue& queue, const std::string& id) override {
    const std::lock_guard lock(mutex_);
    const std::string name = queue.name();
    for (const Database::Row& gone :
         database_.run("DELETE FROM waiting WHERE job = ? RETURNING place", {id})) {
      queues_[name].erase(std::stoll(gone[0]));
      if (queues_[name].empty()) queues_.erase(name);
    }
  }

  std::vector<std::string> dependent_jobs() override {
    const std::lock_guard lock(mutex_);
    return column(database_.run("SELECT job FROM waiting"));
  }

  bool is_shared() const override { return false; }

  void keep_blob(const std::string& /*user*/, const std::string& /*digest*/,
                 const std::filesystem::path& file) override {
    sync_to_disk(file);
  }

 private:
  struct Taken : Delivery {
    Taken(SqliteLedger& its_ledger, Queue its_queue, const std::string& job)
        : ledger(its_ledger), queue(std::move(its_queue)) {
      id = job;
    }
    ~Taken() override {
      const std::lock_guard lock(ledger.mutex_);
      ledger.taken_.erase(id);
    }
    void keep_alive() override {}
    void settle() override { ledger.withdraw(queue, id); }

    SqliteLedger& ledger;
    Queue queue;
  };

  static std::vector<std::string> column(std::vector<Database::Row> rows) {
    std::vector<std::string> values;
    values.reserve(rows.size());
    for (Database::Row& row : rows) values.push_back(std::move(row[0]));
    return values;
  }

  void load_queues() {
    queues_.clear();
    for (const Database::Row& row : database_.run("SELECT queue, place, job FROM waiting"))
      queues_[row[0]][std::stoll(row[1])] = row[2];
  }

  std::recursive_mutex mutex_;
  Database database_;
  /// What the table `waiting` has, by queue and place.
  std::map<std::string, std::map<int64_t, std::string>> queues_;
  std::set<std::string> taken_;
};

}  // namespace

std::unique_ptr<Ledger> open_sqlite_ledger(const std::filesystem::path& file) {
  return std::make_unique<SqliteLedger>(file);
}

}  // namespace oned
