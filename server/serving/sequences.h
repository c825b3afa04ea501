#pragma once

#include "server/serving/served_version.h"

namespace oned {

/// The streams that are under way. Each user has ids of their own. Thread-safe.
class Sequences {
 public:
  struct Key {
    std::string model;
    std::string user;
    std::string id;
    auto operator<=>(const Key&) const = default;
  };
  struct Entry {
    VersionPtr version;
    std::shared_ptr<Sequence> sequence;
  };

  /// For each user.
  static constexpr size_t kLimit = 4096;

  explicit Sequences(TaskThread& chores) : sweeper_(chores, [this] { return sweep(); }) {}

  /// Takes the place of one with the same key.
  std::shared_ptr<Sequence> begin(const Key& key, const VersionPtr& version);
  /// Refuses a key that has no state.
  Entry find(const Key& key);
  /// Unless another has taken its key since.
  void end(const Key& key, const Sequence& sequence);
  void end_all_of(const std::string& model);

 private:
  bool sweep();
  void end_those(const std::function<bool(const Key&, const Entry&)>& is_over);

  std::mutex mutex_;
  std::map<Key, Entry> entries_;
  std::map<std::string, size_t> counts_by_user_;
  Sweeper sweeper_;
};

}  // namespace oned
