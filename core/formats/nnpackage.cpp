#include "core/formats/nnpackage.h"

#include <nlohmann/json.hpp>

#include "core/base/file.h"
#include "core/base/lines.h"
#include "core/base/read_json.h"
#include "core/formats/zip.h"

namespace oned {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr const char* kManifest = "metadata/MANIFEST";
constexpr const char* kConfig = "config.cfg";
constexpr const char* kAnnotations = "annotations.json";
/// The MANIFEST names that file, so one left by an earlier `pack` into the same folder is not read.
constexpr const char* kAnnotationsKey = "oned-annotations";

Json parse_object(std::string_view text) {
  Json object = read_json<Json>(text, "", [](Json root) { return root; }, kMaxOrderedKeys);
  require(object.is_object(), "it must hold a JSON object");
  return object;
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

PackagePort parse_port(const std::string& text) {
  PackagePort port;
  size_t subgraph = 0;
  char first = 0, second = 0;
  std::istringstream in(text);
  in >> port.model >> first >> subgraph >> second >> port.index;
  require(in && first == ':' && second == ':' && (in >> std::ws).eof() &&
              text.find('-') == std::string::npos,
          "'", text, "' is not of the form MODEL:SUBGRAPH:INDEX");
  require(subgraph == 0, "'", text, "' is not in subgraph 0");
  return port;
}

std::vector<PackagePort> ports_under(const Json& object, const char* key) {
  std::vector<PackagePort> ports;
  for (const std::string& text : strings_under(object, key)) ports.push_back(parse_port(text));
  return ports;
}

void read_wiring(const Json& manifest, Package& package) {
  package.inputs = ports_under(manifest, "pkg-inputs");
  package.outputs = ports_under(manifest, "pkg-outputs");
  require(!package.outputs.empty(), "it lists several models, but no \"pkg-outputs\"");
  for (const Json& connection : manifest.value("model-connect", Json::array())) {
    require(connection.contains("from") && connection["from"].is_string(),
            R"("model-connect" must be an array of objects with "from" and "to")");
    const PackagePort from = parse_port(connection["from"].get<std::string>());
    for (const PackagePort& to : ports_under(connection, "to")) package.edges.push_back({from, to});
  }
}

void read_settings(const std::string& name, std::string_view text, Package& package) {
  require(text.find('\0') == std::string_view::npos, name, " is not UTF-8 text");
  text = without_byte_order_mark(text);
  while (!text.empty()) {
    std::string_view line = take_line(text);
    line = trim(line.substr(0, line.find('#')));
    const size_t equals = line.find('=');
    if (equals == std::string::npos) {
      if (!line.empty())
        package.warnings.push_back(concat(name, ": '", line, "' is not KEY=value"));
    } else if (const std::string_view value = trim(line.substr(equals + 1)); !value.empty()) {
      package.settings[std::string(trim(line.substr(0, equals)))] = value;
    }
  }
}

Bytes small_text(const Bytes& file) {
  constexpr size_t kMaxBytes = 1 << 20;
  require(file.size() <= kMaxBytes, "it has ", file.size(), " bytes, and the limit is ", kMaxBytes);
  return file;
}

Package read_manifest(const PackageFiles& file_at) {
  const Json manifest = parse_object(small_text(*file_at(kManifest)).text());
  Package package;
  const std::vector<std::string> types = strings_under(manifest, "model-types");
  for (const std::string& name : strings_under(manifest, "models")) {
    const std::optional<Bytes> bytes = file_at(inside_package(name));
    require(bytes.has_value(), "the package has no file '", name, "'");
    const size_t place = package.models.size();
    package.models.push_back(
        {inside_package(name), *bytes, place < types.size() ? types[place] : ""});
  }
  require(!package.models.empty(), "it lists no \"models\"");
  if (package.models.size() > 1) read_wiring(manifest, package);

  // As in onert, only the first counts.
  const std::vector<std::string> configs = strings_under(manifest, "configs");
  if (configs.empty() || configs[0].empty()) return package;
  const std::string name = inside_package(fs::path("metadata") / configs[0]);
  if (const std::optional<Bytes> config = file_at(name)) {
    read_settings(name, with_context(name, [&] { return small_text(*config); }).text(), package);
  } else {
    package.warnings.push_back(concat("its configuration file ", name, " is missing"));
  }
  return package;
}

PackageFiles files_in(const fs::path& folder) {
  return [folder](const fs::path& path) {
    return is_file(folder / path) ? std::optional(map_file(folder / path, path)) : std::nullopt;
  };
}

PackageFiles files_in(const ZipArchive& zip) {
  std::vector<fs::path> roots;
  for (const auto& entry : zip.files()) {
    const fs::path top = *fs::path(entry.first).begin();
    if (entry.first == top / kManifest) roots.push_back(top);
  }
  if (roots.empty() || zip.files().contains(kManifest)) roots = {""};
  require(roots.size() == 1, "the zip archive holds several packages: ", join(roots));
  return [zip, root = roots[0]](const fs::path& path) {
    const std::string name = root / path;
    return zip.files().contains(name) ? std::optional(zip.read(name)) : std::nullopt;
  };
}

Package read_package(const PackageFiles& file_at, std::string_view container) {
  require(with_context(kManifest, [&] { return file_at(kManifest); }).has_value(), "it is a ",
          container, ", but not an nnpackage: it has no ", kManifest);
  return with_context(kManifest, [&] { return read_manifest(file_at); });
}

Json spelled(std::span<const PackagePort> ports) {
  Json list = Json::array();
  for (const PackagePort& port : ports) list.push_back(concat(port));
  return list;
}

std::string manifest_text(const Package& package, ModelFormat format, bool is_annotated) {
  const bool is_wired = package.models.size() > 1;
  // The version, and the one empty name under "configs", are what ONE's packer writes.
  Json manifest = {{"major-version", "1"},
                   {"minor-version", is_wired ? "3" : "2"},
                   {"patch-version", "0"},
                   {"configs", Json::array({package.settings.empty() ? "" : kConfig})}};
  for (const Package::File& model : package.models) {
    manifest["models"].push_back(model.name);
    manifest["model-types"].push_back(model.type.empty() ? format_name(format) : model.type);
  }
  if (is_wired) {
    manifest["pkg-inputs"] = spelled(package.inputs);
    manifest["pkg-outputs"] = spelled(package.outputs);
    std::map<PackagePort, std::vector<PackagePort>> readers;
    for (const Package::Edge& edge : package.edges) readers[edge.from].push_back(edge.to);
    manifest["model-connect"] = Json::array();
    for (const auto& [from, to] : readers) {
      manifest["model-connect"].push_back({{"from", concat(from)}, {"to", spelled(to)}});
    }
  }
  if (is_annotated) manifest[kAnnotationsKey] = Json::array({kAnnotations});
  try {
    return manifest.dump(2) + '\n';
  } catch (const Json::exception& error) {
    fail("its name cannot go into a MANIFEST: ", json_fault(error));
  }
}

}  // namespace

PackageFiles package_files(const fs::path& path) {
  const Bytes file = is_file(path) ? map_file(path) : Bytes();
  return is_zip(file) ? files_in(ZipArchive(file)) : files_in(path);
}

Annotations read_annotations(const PackageFiles& file_at) {
  const std::optional<Bytes> manifest = file_at(kManifest);
  if (!manifest) return {};
  const std::vector<std::string> names = with_context(kManifest, [&] {
    return strings_under(parse_object(small_text(*manifest).text()), kAnnotationsKey);
  });
  if (names.empty()) return {};
  const std::string name = inside_package(fs::path("metadata") / names[0]);
  const std::optional<Bytes> file = file_at(name);
  require(file.has_value(), "the package has no file '", name, "'");
  return with_context(name, [&] { return parse_annotations(file->text()); });
}

Package read_package(const fs::path& folder) { return read_package(files_in(folder), "folder"); }

Package read_zipped_package(const Bytes& archive) {
  return read_package(files_in(ZipArchive(archive)), "zip archive");
}

std::ostream& operator<<(std::ostream& out, const PackagePort& port) {
  return out << port.model << ":0:" << port.index;
}

void write_manifest(const fs::path& folder, const Package& package, ModelFormat format,
                    const Annotations& annotations) {
  const std::string manifest = manifest_text(package, format, !annotations.empty());
  std::error_code error;
  fs::create_directories((folder / kManifest).parent_path(), error);
  require(!error, "cannot create ", folder.string(), ": ", error.message());
  write_file(folder / kManifest, manifest);
  std::string config;
  for (const auto& [key, value] : package.settings) config += concat(key, '=', value, '\n');
  if (!config.empty()) write_file(folder / "metadata" / kConfig, config);
  if (!annotations.empty())
    write_file(folder / "metadata" / kAnnotations, annotations_text(annotations));
}

std::string precompiled_type(const fs::path& file_name, const Bytes& bytes) {
  // Also those of the models that we import: packing one is a slip.
  constexpr std::string_view kOfModels[] = {"",    ".",      ".caffemodel", ".circle",
                                            ".h5", ".hdf5",  ".keras",      ".onnx",
                                            ".pb", ".pbtxt", ".prototxt",   ".tflite"};
  const std::string extension = file_name.extension();
  const std::string_view mark = bytes.size() >= 8 ? bytes.text().substr(4, 4) : "";
  const bool is_model = mark == "CIR0" || mark == "TFL3" || bytes.empty() ||
                        std::ranges::count(kOfModels, extension) > 0;
  return is_model ? "" : extension.substr(1);
}

fs::path write_package(const fs::path& parent, const fs::path& file_name, const Bytes& model,
                       const Annotations& annotations) {
  assert(file_name == file_name.filename());
  const fs::path stem = file_name.stem();
  require(file_name.extension().string().size() > 1 && stem != "." && stem != "..",
          "the model's file needs a name with an extension, such as net.circle");
  fs::path folder = parent / stem;
  const Package::File member = {.name = file_name, .type = precompiled_type(file_name, model)};
  write_manifest(folder, {.models = {member}},
                 member.type.empty() ? model_format(model) : ModelFormat::kCircle, annotations);
  write_file(folder / file_name, model.span());
  return folder;
}

}  // namespace oned
