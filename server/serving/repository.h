#pragma once

#include "server/job_runner.h"
#include "server/serving/model_registry.h"

namespace inference {
class Config;
class IndexResponse;
class RepositoryRequest;
}  // namespace inference

namespace oned {

/// Serves models that are laid out as Triton has them: NAME/VERSION/ and NAME/config.pbtxt. They
/// come from the daemon's folder, or with a request. Thread-safe.
class Repository {
 public:
  using IsCancelled = std::function<bool()>;
  struct Parts {
    ModelRegistry& registry;
    JobRunner& jobs;
    BlobStore& store;
    std::filesystem::path scratch;
    /// Empty if the daemon has none.
    std::filesystem::path folder;
  };

  /// Fails if the folder cannot be read.
  explicit Repository(Parts parts);

  /// Makes the served models follow the folder, and logs those that fail.
  void load_all(const IsCancelled& is_cancelled);
  void load(const Caller& caller, const inference::RepositoryRequest& request,
            const IsCancelled& is_cancelled);
  inference::IndexResponse index(bool only_ready) const;

 private:
  class Loading;

  std::vector<std::string> names() const;

  const Parts parts_;
  mutable std::mutex mutex_;
  /// Why the last load of a model in the folder failed.
  std::map<std::string, std::string> problems_;
};

}  // namespace oned
