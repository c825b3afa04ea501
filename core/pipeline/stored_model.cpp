#include "core/pipeline/stored_model.h"

#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/formats/nnpackage.h"
#include "core/formats/package_linker.h"
#include "core/formats/zip.h"
#include "core/runtime/backend.h"
#include "core/runtime/backends.h"

namespace oned {
namespace {

MemberOpener member_opener(const Backends* backends, bool& has_opened) {
  if (backends == nullptr) return {};
  return [backends, &has_opened](std::string_view type, const Bytes& file) -> std::optional<Graph> {
    for (const Backends::Entry& entry : backends->all()) {
      std::optional<Graph> graph = entry.backend->open_precompiled(type, file);
      has_opened |= graph.has_value();
      if (graph) return graph;
    }
    return std::nullopt;
  };
}

}  // namespace

LoadedModel load_stored_model(const InputFile& file, Reporter& reporter, const Backends* backends) {
  std::error_code unreadable;
  const bool is_folder = std::filesystem::is_directory(file.path, unreadable);
  const Bytes bytes = is_folder ? Bytes() : map_file(file.path, file.name);
  return with_context(file.name, [&]() -> LoadedModel {
    if (!is_folder && !is_zip(bytes)) return {read_model(bytes)};
    const Package package = is_folder ? read_package(file.path) : read_zipped_package(bytes);
    for (const std::string& warning : package.warnings)
      reporter.warn(concat(file.name, ": ", warning));
    LoadedModel loaded{.settings = package.settings};
    loaded.model = link_package(package, member_opener(backends, loaded.is_precompiled));
    return loaded;
  });
}

}  // namespace oned
