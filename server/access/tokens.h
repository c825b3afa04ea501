#pragma once

#include <filesystem>
#include <mutex>

#include "proto/oned/v1/queue.pb.h"
#include "server/caller.h"

namespace oned {

/// A file with a line for each token, which has only its hash. Daemons may share one: each reads it
/// again when it has changed. Thread-safe.
class Tokens {
 public:
  explicit Tokens(std::filesystem::path file) : file_(std::move(file)) {}

  /// Refuses a token that is unknown or revoked.
  Caller bearer_of(std::string_view secret);

  /// Only this result has the secret.
  v1::Token create(const std::string& user, const std::string& role);
  v1::Token revoke(const std::string& id);
  v1::TokenList list();

 private:
  struct Record {
    v1::Token token;
    std::string hash;
  };

  // These need the lock.
  void refresh();
  void save();

  const std::filesystem::path file_;
  std::mutex mutex_;
  std::string stamp_;
  std::vector<Record> records_;
};

/// Fails as bad usage.
Role role_named(std::string_view name);

}  // namespace oned
