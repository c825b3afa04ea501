#pragma once

#include "server/caller.h"
#include "server/serving/model_loader.h"

namespace oned {

/// The served models, by name and version, which outlast the daemon. Thread-safe: a change is
/// written, and then takes the old list's place at once.
class ModelRegistry {
 public:
  /// Loads none of them yet. `on_unload` is told the name of a model that has gone.
  ModelRegistry(std::filesystem::path folder, ModelLoader::Parts parts,
                std::function<void(const std::string&)> on_unload);

  std::shared_ptr<const ServedModels> models() const;
  /// An empty `version` is the current one. The result has a lane.
  VersionPtr find(std::string_view name, std::string_view version) const;
  ModelLoader& loader() { return loader_; }

  /// Refuses a malformed name, and one that is another user's.
  void require_may_change(const Caller& caller, const std::string& name) const;
  /// Takes over a folder that the step "model-load" has filled, and opens and warms it. It is not
  /// served yet.
  VersionPtr adopt(const Caller& caller, const std::string& name,
                   const std::filesystem::path& folder, int64_t number = 0,
                   const std::string& fingerprint = "");
  /// Makes it current, as the next version. The last few stay stored.
  int64_t add(const Caller& caller, const VersionPtr& version);
  /// Makes these the model's only versions, and the highest current.
  void replace(const Caller& caller, const std::vector<VersionPtr>& versions,
               bool is_from_repository);

  /// Return the version that was current, and the one that is now.
  int64_t unload(const Caller& caller, const std::string& name);
  int64_t rollback(const Caller& caller, const std::string& name, int64_t to);

 private:
  void change(const Caller& caller, const std::string& name,
              const std::function<void(ServedModels&)>& edit);

  const std::filesystem::path folder_;
  const std::function<void(const std::string&)> on_unload_;
  std::mutex changing_;
  mutable std::mutex mutex_;
  std::shared_ptr<const ServedModels> models_;
  ModelLoader loader_;
};

}  // namespace oned
