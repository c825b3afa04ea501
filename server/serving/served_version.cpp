#include "server/serving/served_version.h"

#include <nlohmann/json.hpp>
#include <set>

#include "core/base/file.h"
#include "core/pipeline/report.h"
#include "proto/oned/v1/protocol.h"
#include "server/durable.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

constexpr int kFormat = 1;
constexpr char kListFile[] = "served.json";

ServedModels parse_list(const Json& root, const fs::path& folder) {
  require(root.at("format") == kFormat, "another version of oned wrote it");
  ServedModels models;
  for (const auto& [name, item] : root.at("models").items()) {
    ServedModel& model =
        models[name] = {item.at("owner"), item.at("is_from_repository"), item.at("current")};
    for (const Json& entry : item.at("versions")) {
      const StoredVersion stored = {entry.at("number"), entry.at("folder"), entry.at("is_trusted"),
                                    entry.at("user"), entry.at("fingerprint")};
      require(v1::is_tree_path(stored.folder), "'", stored.folder, "' is no folder's name");
      const auto version = std::make_shared<ServedVersion>(name, stored, folder / stored.folder);
      version->is_listed = true;
      model.versions[stored.number] = version;
    }
    require(model.versions.contains(model.current), name, " lacks its current version");
  }
  return models;
}

}  // namespace

ServedModels read_served_models(const fs::path& folder) {
  const fs::path list = folder / kListFile;
  ServedModels models;
  try {
    if (!exists(list)) {
      // Somebody else's, whose files we must not remove.
      require(!exists(folder) || is_empty(folder), "it is missing");
      create_directory(folder);
      write_served_models(folder, models);
    }
    models = parse_list(Json::parse(map_file(list).text()), folder);
  } catch (const std::exception& error) {
    fail("cannot use ", list.string(), ": ", error.what(), "; move ", folder.string(),
         " away to start without its models");
  }
  std::set<fs::path> kept = {list};
  for (const auto& [name, model] : models) {
    for (const auto& [number, version] : model.versions) kept.insert(version->path);
  }
  for (const fs::path& entry : fs::directory_iterator(folder)) {
    if (!kept.contains(entry)) remove_all(entry);
  }
  return models;
}

void write_served_models(const fs::path& folder, const ServedModels& models) {
  Json all = Json::object();
  for (const auto& [name, model] : models) {
    Json& item = all[name] = {{"owner", model.owner},
                              {"is_from_repository", model.is_from_repository},
                              {"current", model.current}};
    for (const auto& [number, version] : model.versions) {
      item["versions"].push_back({{"number", number},
                                  {"folder", version->stored.folder},
                                  {"is_trusted", version->stored.is_trusted},
                                  {"user", version->stored.user},
                                  {"fingerprint", version->stored.fingerprint}});
    }
  }
  write_durably(folder / kListFile, json_text({{"format", kFormat}, {"models", all}}));
}

}  // namespace oned
