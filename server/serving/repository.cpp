#include "server/serving/repository.h"

#include <charconv>

#include "core/base/digest.h"
#include "core/base/version.h"
#include "proto/oned/v1/daemon.pb.h"
#include "proto/oned/v1/protocol.h"
#include "server/log.h"
#include "server/serving/triton_config.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

constexpr char kConfigFile[] = "config.pbtxt";
constexpr std::string_view kFilePrefix = "file:";

/// In order, without the hidden ones.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  for (const fs::path& entry : fs::directory_iterator(folder)) {
    if (!entry.filename().string().starts_with('.')) entries.push_back(entry);
  }
  std::ranges::sort(entries);
  return entries;
}

std::vector<fs::path> files_under(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& entry : entries_of(folder)) {
    const std::vector<fs::path> more =
        is_directory(entry) ? files_under(entry) : std::vector{entry};
    files.insert(files.end(), more.begin(), more.end());
  }
  return files;
}

std::vector<int64_t> version_numbers(const fs::path& folder) {
  std::vector<int64_t> numbers;
  for (const fs::path& entry : entries_of(folder)) {
    const std::string name = entry.filename();
    int64_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (number > 0 && name == std::to_string(number) && is_directory(entry))
      numbers.push_back(number);
  }
  return numbers;
}

/// The file or the folder in a version's folder that is the model.
fs::path model_in(const fs::path& folder, const std::string& default_name) {
  if (!default_name.empty()) {
    require(v1::is_tree_path(default_name) && exists(folder / default_name), folder.string(),
            " has no ", default_name);
    return folder / default_name;
  }
  if (exists(folder / "metadata/MANIFEST") || exists(folder / "saved_model.pb")) return folder;
  std::vector<fs::path> entries = entries_of(folder);
  if (entries.size() > 1) {
    std::erase_if(entries, [](const fs::path& entry) {
      const fs::path kind = entry.extension();
      return entry.stem() != "model" || kind == ".caffemodel" || kind.string().ends_with("data");
    });
  }
  require(entries.size() == 1, folder.string(),
          " needs one file, or one that is named model.*, or a default_model_filename");
  return entries[0];
}

/// Changes if a file is written again.
std::string fingerprint_of(const fs::path& folder, const fs::path& model, const Options& options) {
  Sha256 hash;
  hash.update(concat(version(), model));
  for (const auto& [key, value] : options.all()) hash.update(concat(key, '=', value, '\n'));
  for (const fs::path& file : files_under(folder)) {
    hash.update(
        concat(file, file_size(file), ' ', last_write_time(file).time_since_epoch().count()));
  }
  return hash.finish();
}

void write_files(const inference::RepositoryRequest& request, const fs::path& folder) {
  for (const auto& [key, value] : request.parameters()) {
    if (key == "config") continue;
    require_valid(key.starts_with(kFilePrefix), "there is no parameter '", key, "'");
    const std::string path = key.substr(kFilePrefix.size());
    require_valid(v1::is_tree_path(path), "'", path, "' is not a path inside the model's folder");
    std::error_code reported_by_writing;
    create_directories((folder / path).parent_path(), reported_by_writing);
    write_file(folder / path, value.bytes_param());
  }
}

}  // namespace

/// Loads one model's versions, and puts what it has to say into the daemon's log.
class Repository::Loading : public JobListener, public Reporter {
 public:
  Loading(const Parts& parts, const Caller& caller, std::string name,
          const IsCancelled& is_cancelled)
      : parts_(parts), caller_(caller), name_(std::move(name)), is_cancelled_(is_cancelled) {}

  /// `config_json`, unless empty, takes the place of the folder's file.
  void run(const fs::path& folder, const std::string& config_json) {
    parts_.registry.require_may_change(caller_, name_);
    inference::Config config;
    const Options options = with_context(config_json.empty() ? kConfigFile : "config", [&] {
      if (!config_json.empty()) {
        config = parse_config_json(config_json, *this);
      } else if (exists(folder / kConfigFile)) {
        config = parse_config_text(map_file(folder / kConfigFile).text(), *this);
      }
      require(config.name().empty() || config.name() == name_, "it names the model '",
              config.name(), "'");
      return options_of(config, *this);
    });
    std::vector<VersionPtr> versions;
    for (const int64_t number : chosen_versions(config, version_numbers(folder))) {
      versions.push_back(load_version(folder / std::to_string(number), number, config, options));
      with_context(kConfigFile,
                   [&] { require_ports_match(config, versions.back()->lane->description()); });
    }
    require(!versions.empty(), "it has no version to serve, in a folder such as 1/");
    parts_.registry.replace(caller_, versions, folder.parent_path() == parts_.folder);
  }

  void log(Severity severity, std::string_view line) override {
    oned::log(severity, "model ", name_, ": ", line);
  }
  bool has_gone() override { return is_cancelled_(); }
  bool send(const v1::JobEvent& event) override {
    if (event.log().severity() == v1::LogLine::SEVERITY_WARNING) warn(event.log().text());
    if (event.has_outcome()) outcome_ = event.outcome();
    return true;
  }

 private:
  VersionPtr load_version(const fs::path& folder, int64_t number, const inference::Config& config,
                          const Options& options) {
    const fs::path model = model_in(folder, config.default_model_filename());
    const std::string fingerprint = fingerprint_of(folder, model, options);
    const std::shared_ptr served = parts_.registry.models();
    if (served->contains(name_) && served->at(name_).versions.contains(number)) {
      const VersionPtr& old = served->at(name_).versions.at(number);
      if (old->stored.fingerprint == fingerprint && old->problem().empty()) return old;
    }
    v1::Step step;
    step.set_command("model-load");
    step.mutable_options()->insert(options.all().begin(), options.all().end());
    (*step.mutable_options())["name"] = name_;
    add_input(*step.add_inputs(), model);
    VersionPtr version;
    const auto adopt = [&](const fs::path& outputs, Reporter&) {
      version = parts_.registry.adopt(caller_, name_, outputs, number, fingerprint);
    };
    parts_.jobs.run(caller_, step, *this, {.harvest = adopt});
    if (has_gone()) refuse(Code::kCancelled, "the load was cancelled");
    if (!version) fail_as(static_cast<ErrorKind>(outcome_.exit_status()), outcome_.message());
    return version;
  }

  void add_input(v1::Input& input, const fs::path& model) {
    const bool is_folder = is_directory(model);
    const fs::path root = is_folder ? model : model.parent_path();
    input.set_option("model");
    input.set_name(model);
    for (const fs::path& file : files_under(root)) {
      parts_.store.require_room(caller_, file_size(file));
      const std::string digest = parts_.store.add_copy(caller_, file);
      if (file == model) {
        input.set_file(digest);
        continue;
      }
      v1::Tree::File& entry =
          *(is_folder ? input.mutable_folder() : input.mutable_beside())->add_files();
      entry.set_path(file.lexically_relative(root));
      entry.set_digest(digest);
    }
  }

  const Parts& parts_;
  const Caller& caller_;
  const std::string name_;
  const IsCancelled& is_cancelled_;
  v1::Outcome outcome_;
};

Repository::Repository(Parts parts) : parts_(std::move(parts)) {
  require(parts_.folder.empty() || is_directory(parts_.folder), "--model_repository ",
          parts_.folder.string(), " is not a folder");
}

std::vector<std::string> Repository::names() const {
  std::vector<std::string> names;
  if (parts_.folder.empty()) return names;
  for (const fs::path& entry : entries_of(parts_.folder)) {
    if (is_directory(entry)) names.push_back(entry.filename());
  }
  return names;
}

void Repository::load_all(const IsCancelled& is_cancelled) {
  if (parts_.folder.empty()) return;
  const Caller owner = owner_of_daemon();
  const std::vector<std::string> present = names();
  const std::shared_ptr served = parts_.registry.models();
  for (const auto& [name, model] : *served) {
    const bool has_gone = model.is_from_repository && std::ranges::count(present, name) == 0;
    if (has_gone) parts_.registry.unload(owner, name);
  }
  for (const std::string& name : present) {
    inference::RepositoryRequest request;
    request.set_model_name(name);
    try {
      if (!is_cancelled()) load(owner, request, is_cancelled);
    } catch (const std::exception& error) {
      log(Severity::kWarning, error.what());
    }
  }
}

void Repository::load(const Caller& caller, const inference::RepositoryRequest& request,
                      const IsCancelled& is_cancelled) {
  const std::string& name = request.model_name();
  const auto& parameters = request.parameters();
  const bool has_config = parameters.contains("config");
  const std::string config = has_config ? parameters.at("config").string_param() : "";
  const auto load_from = [&](const fs::path& folder) {
    with_context(concat("cannot load ", name),
                 [&] { Loading(parts_, caller, name, is_cancelled).run(folder, config); });
  };
  if (parameters.size() > (has_config ? 1U : 0U)) {
    const ScratchFolder folder(parts_.scratch);
    write_files(request, folder.path());
    return load_from(folder.path());
  }
  if (std::ranges::count(names(), name) == 0) {
    const VersionPtr stored = parts_.registry.find(name, "");
    require_valid(!has_config, "model '", name, "' is not in the repository; send its files too");
    return parts_.registry.loader().load(stored);
  }
  if (!caller.is_admin())
    refuse(Code::kDenied, "only an administrator loads the repository's models");
  const auto note = [&](const std::string& problem) {
    const std::lock_guard lock(mutex_);
    problems_[name] = problem;
  };
  try {
    load_from(parts_.folder / name);
    note("unloaded");
  } catch (const std::exception& error) {
    note(error.what());
    throw;
  }
}

inference::IndexResponse Repository::index(bool only_ready) const {
  inference::IndexResponse index;
  const auto add = [&](const std::string& name, const std::string& number,
                       const std::string& problem) {
    if (only_ready && !problem.empty()) return;
    inference::IndexResponse::Entry& entry = *index.add_models();
    entry.set_name(as_utf8(name));
    entry.set_version(number);
    entry.set_state(problem.empty() ? "READY" : "UNAVAILABLE");
    entry.set_reason(as_utf8(problem));
  };
  const std::shared_ptr served = parts_.registry.models();
  for (const auto& [name, model] : *served) {
    for (const auto& [number, version] : model.versions)
      add(name, concat(number), version->problem());
  }
  const std::lock_guard lock(mutex_);
  for (const std::string& name : names()) {
    if (!served->contains(name))
      add(name, "", problems_.contains(name) ? problems_.at(name) : "unloaded");
  }
  return index;
}

}  // namespace oned
