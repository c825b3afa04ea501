#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/bytes.h"
#include "core/formats/annotations.h"
#include "core/formats/model_format.h"

namespace oned {

/// A MANIFEST's "m:0:i": a place among the inputs or the outputs of one of the models.
struct PackagePort {
  size_t model = 0;
  size_t index = 0;
  auto operator<=>(const PackagePort&) const = default;
};
std::ostream& operator<<(std::ostream& out, const PackagePort& port);

struct Package {
  struct File {
    /// From the package's folder.
    std::string name;
    Bytes bytes;
    /// As the MANIFEST has it, such as "circle". Empty if it does not say.
    std::string type;
  };
  struct Edge {
    PackagePort from;
    PackagePort to;
  };
  using Settings = std::map<std::string, std::string>;

  /// At least one.
  std::vector<File> models;
  /// The wiring, if there are several.
  std::vector<PackagePort> inputs;
  std::vector<PackagePort> outputs;
  std::vector<Edge> edges;
  /// Those of its configuration file.
  Settings settings;
  std::vector<std::string> warnings;
};

/// A package's test case.
constexpr const char* kTestInputs = "metadata/tc/input.h5";
constexpr const char* kTestOutputs = "metadata/tc/expected.h5";

/// Gives a package's file at a path, if it has one.
using PackageFiles = std::function<std::optional<Bytes>(const std::filesystem::path&)>;
/// Of a folder or a zip. What is no package has no files.
PackageFiles package_files(const std::filesystem::path& path);
Annotations read_annotations(const PackageFiles& file_at);

/// Messages name files from the package's folder down.
Package read_package(const std::filesystem::path& folder);
/// The package lies at the top of the archive, or in one folder there.
Package read_zipped_package(const Bytes& archive);

/// Creates `folder` with a MANIFEST that has the names and the wiring of the package's models,
/// and with a configuration file if it has settings.
void write_manifest(const std::filesystem::path& folder, const Package& package, ModelFormat format,
                    const Annotations& annotations = {});

/// The extension, if the file is a vendor's code, as ONE packs it. Else empty.
std::string precompiled_type(const std::filesystem::path& file_name, const Bytes& bytes);

/// Creates `parent`/<stem of `file_name`>, with the file `model` under that name
/// and a MANIFEST. Returns that folder.
std::filesystem::path write_package(const std::filesystem::path& parent,
                                    const std::filesystem::path& file_name, const Bytes& model,
                                    const Annotations& annotations = {});

}  // namespace oned
