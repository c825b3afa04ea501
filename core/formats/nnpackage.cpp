#include "core/formats/nnpackage.h"

#include <nlohmann/json.hpp>

#include "core/base/file.h"
#include "core/formats/model_format.h"

namespace oned {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr const char* kManifest = "metadata/MANIFEST";

/// Without the library's "[json.exception.parse_error.101] ".
std::string_view reason(const Json::exception& error) {
  const std::string_view text = error.what();
  return text.substr(text.find(' ') + 1);
}

Json parse_object(std::string_view text) {
  try {
    Json object = Json::parse(text);
    require(object.is_object(), "it must hold a JSON object");
    return object;
  } catch (const Json::exception& error) {
    fail(reason(error));
  }
}

std::vector<std::string> strings_under(const Json& manifest, const char* key) {
  if (!manifest.contains(key)) return {};
  const Json& list = manifest[key];
  require(list.is_array() && std::all_of(list.begin(), list.end(), std::mem_fn(&Json::is_string)),
          '"', key, "\" must be an array of strings");
  return list.get<std::vector<std::string>>();
}

fs::path inside_package(const fs::path& path) {
  fs::path normal = path.lexically_normal();
  require(!normal.empty(), "a file name is empty");
  require(normal.is_relative() && *normal.begin() != "..", "'", path.string(),
          "' lies outside the package");
  return normal;
}

bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

Package read_manifest(const fs::path& folder) {
  const Json manifest = parse_object(map_file(folder / kManifest).text());
  Package package;
  for (const std::string& type : strings_under(manifest, "model-types")) {
    require(type == "circle" || type == "tflite", "model type '", type,
            "' is not supported: only 'circle' and 'tflite' are");
  }
  for (const std::string& name : strings_under(manifest, "models")) {
    package.models.push_back(inside_package(name));
    require(is_file(folder / package.models.back()), "the package has no file '", name, "'");
  }
  require(!package.models.empty(), "it lists no \"models\"");
  for (const std::string& name : strings_under(manifest, "configs")) {
    if (!name.empty()) package.configs.push_back(inside_package(fs::path("metadata") / name));
  }
  return package;
}

std::string manifest_text(const fs::path& file_name, ModelFormat format) {
  // The version, and the one empty name under "configs", are what ONE's packer writes.
  const Json manifest = {{"major-version", "1"},
                         {"minor-version", "2"},
                         {"patch-version", "0"},
                         {"configs", Json::array({""})},
                         {"models", Json::array({file_name.string()})},
                         {"model-types", Json::array({format_name(format)})}};
  try {
    return manifest.dump(2) + '\n';
  } catch (const Json::exception& error) {
    fail("its name cannot go into a MANIFEST: ", reason(error));
  }
}

}  // namespace

Package read_package(const fs::path& folder) {
  require(is_file(folder / kManifest), "it is a folder, but not an nnpackage: it has no ",
          kManifest);
  return with_context(kManifest, [&] { return read_manifest(folder); });
}

fs::path write_package(const fs::path& parent, const fs::path& file_name, const Bytes& model) {
  assert(file_name == file_name.filename());
  const fs::path stem = file_name.stem();
  require(file_name.extension().string().size() > 1 && stem != "." && stem != "..",
          "the model's file needs a name with an extension, such as net.circle");
  const std::string manifest = manifest_text(file_name, model_format(model));
  fs::path folder = parent / stem;
  std::error_code error;
  fs::create_directories((folder / kManifest).parent_path(), error);
  require(!error, "cannot create ", folder.string(), ": ", error.message());
  write_file(folder / file_name, model.span());
  write_file(folder / kManifest, manifest);
  return folder;
}

}  // namespace oned
