#include "server/serving/model_registry.h"

#include <charconv>
#include <ranges>

#include "core/base/random_name.h"
#include "server/durable.h"
#include "server/log.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

constexpr size_t kKeptVersions = 3;
constexpr size_t kMaxNameLength = 128;

const ServedModel& model_named(const ServedModels& models, std::string_view name) {
  const auto found = models.find(name);
  if (found == models.end()) refuse(Code::kNotFound, "there is no model '", name, "'");
  return found->second;
}

const VersionPtr& usable_version(const ServedModel& model, std::string_view name, int64_t number) {
  const auto found = model.versions.find(number);
  if (found == model.versions.end()) {
    refuse(Code::kNotFound, "model '", name, "' has no version ", number, "; it has ",
           join(std::views::keys(model.versions)));
  }
  if (!found->second->lane) refuse(Code::kUnavailable, found->second->problem());
  return found->second;
}

void set_listed(const ServedModels& models, const std::string& name, bool is_listed) {
  if (!models.contains(name)) return;
  for (const auto& [number, version] : models.at(name).versions) version->is_listed = is_listed;
}

}  // namespace

ModelRegistry::ModelRegistry(fs::path folder, ModelLoader::Parts parts,
                             std::function<void(const std::string&)> on_unload)
    : folder_(std::move(folder)),
      on_unload_(std::move(on_unload)),
      models_(std::make_shared<ServedModels>(read_served_models(folder_))),
      loader_(std::move(parts), [this] { return models(); }) {
  for (const auto& [name, model] : *models_) {
    for (const auto& [number, version] : model.versions) {
      try {
        loader_.prepare(version);
      } catch (const std::exception& error) {
        log(Severity::kWarning, "cannot serve ", name, ": ", error.what());
        version->set_problem(error.what());
      }
    }
  }
  for (const std::shared_ptr all = models_; const auto& [name, model] : *all) {
    const std::shared_ptr<Lane>& lane = model.versions.at(model.current)->lane;
    if (lane && lane->description().options.has("hold")) unload(owner_of_daemon(), name);
  }
}

std::shared_ptr<const ServedModels> ModelRegistry::models() const {
  const std::lock_guard lock(mutex_);
  return models_;
}

VersionPtr ModelRegistry::find(std::string_view name, std::string_view version) const {
  const std::shared_ptr all = models();
  const ServedModel& model = model_named(*all, name);
  int64_t number = model.current;
  if (!version.empty()) {
    const auto [end, error] = std::from_chars(version.begin(), version.end(), number);
    require_valid(error == std::errc() && end == version.end(), "version '", version,
                  "' is not a number");
  }
  return usable_version(model, name, number);
}

void ModelRegistry::require_may_change(const Caller& caller, const std::string& name) const {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  };
  // REST has the route /v2/models/stats.
  require_valid(!name.empty() && name.size() <= kMaxNameLength && name[0] != '.' &&
                    name[0] != '-' && name != "stats" && std::ranges::all_of(name, is_plain),
                "a model's name has up to ", kMaxNameLength,
                " letters, digits, '_', '-' and '.', starts with neither of the last two, and is "
                "not 'stats'");
  const std::shared_ptr all = models();
  const auto model = all->find(name);
  if (model != all->end() && model->second.owner != caller.user && !caller.is_admin()) {
    refuse(Code::kDenied, "model '", name, "' is another user's");
  }
}

VersionPtr ModelRegistry::adopt(const Caller& caller, const std::string& name,
                                const fs::path& folder, int64_t number,
                                const std::string& fingerprint) {
  require_may_change(caller, name);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    require(is_regular_file(entry.symlink_status()) || is_directory(entry.symlink_status()),
            "the step left what is neither a file nor a folder");
  }
  const StoredVersion stored = {number, concat(name, '-', random_name()), caller.is_admin(),
                                caller.user, fingerprint};
  const auto version = std::make_shared<ServedVersion>(name, stored, folder_ / stored.folder);
  rename(folder, version->path);
  loader_.prepare(version);
  loader_.load(version);
  sync_to_disk(version->path);
  return version;
}

void ModelRegistry::change(const Caller& caller, const std::string& name,
                           const std::function<void(ServedModels&)>& edit) {
  const std::lock_guard changing(changing_);
  require_may_change(caller, name);
  const std::shared_ptr before = models();
  const auto after = std::make_shared<ServedModels>(*before);
  edit(*after);
  write_served_models(folder_, *after);
  set_listed(*before, name, false);
  set_listed(*after, name, true);
  {
    const std::lock_guard lock(mutex_);
    models_ = after;
  }
  loader_.review();
}

int64_t ModelRegistry::add(const Caller& caller, const VersionPtr& version) {
  change(caller, version->name, [&](ServedModels& all) {
    ServedModel& model = all.try_emplace(version->name, ServedModel{caller.user}).first->second;
    const int64_t previous = model.current;
    version->stored.number = model.versions.empty() ? 1 : model.versions.rbegin()->first + 1;
    model.versions[model.current = version->stored.number] = version;
    model.is_from_repository = false;
    while (model.versions.size() > kKeptVersions) {
      model.versions.erase(
          std::next(model.versions.begin(), model.versions.begin()->first == previous));
    }
  });
  log(Severity::kInfo, "serving ", version->name, " version ", version->stored.number);
  return version->stored.number;
}

void ModelRegistry::replace(const Caller& caller, const std::vector<VersionPtr>& versions,
                            bool is_from_repository) {
  const std::string& name = versions.at(0)->name;
  change(caller, name, [&](ServedModels& all) {
    ServedModel& model = all.try_emplace(name, ServedModel{caller.user}).first->second;
    model.is_from_repository = is_from_repository;
    model.versions.clear();
    for (const VersionPtr& version : versions) model.versions[version->stored.number] = version;
    model.current = model.versions.rbegin()->first;
    log(Severity::kInfo, "serving ", name, " version ", join(std::views::keys(model.versions)));
  });
}

int64_t ModelRegistry::unload(const Caller& caller, const std::string& name) {
  int64_t current = 0;
  change(caller, name, [&](ServedModels& all) {
    current = model_named(all, name).current;
    all.erase(name);
  });
  on_unload_(name);
  log(Severity::kInfo, "no longer serving ", name);
  return current;
}

int64_t ModelRegistry::rollback(const Caller& caller, const std::string& name, int64_t to) {
  change(caller, name, [&](ServedModels& all) {
    const ServedModel& model = model_named(all, name);
    const auto current = model.versions.find(model.current);
    if (to == 0 && current == model.versions.begin()) {
      refuse(Code::kNotFound, "model '", name, "' has no version before ", model.current);
    }
    if (to == 0) to = std::prev(current)->first;
    loader_.load(usable_version(model, name, to));
    all.at(name).current = to;
  });
  log(Severity::kInfo, "serving ", name, " version ", to);
  return to;
}

}  // namespace oned
