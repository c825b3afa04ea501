// Apart from step_files.cpp, so that a program which only runs stored models links no importer.

#include "core/formats/package_linker.h"
#include "core/options/connections.h"
#include "core/pipeline/connected_parts.h"
#include "core/pipeline/importers.h"
#include "core/pipeline/step_files.h"

namespace oned {

LoadedModel load_with_settings(const InputFile& file, Reporter& reporter, const Step& import_step,
                               const Backends* backends) {
  if (Connections::are_in(file.name)) {
    ConnectedParts parts(file);
    return {with_context(file.name,
                         [&] { return link_models(parts.wiring, std::move(parts.models)); })};
  }
  std::error_code unreadable;
  const Bytes bytes = is_directory(file.path, unreadable) ? Bytes() : map_input(file);
  std::optional<Model> imported = with_context(file.name, [&]() -> std::optional<Model> {
    const ImportRequest request{file, bytes, import_step, reporter};
    const Importer* importer = find_importer(request);
    return importer != nullptr ? std::optional(import_with(*importer, request)) : std::nullopt;
  });
  return imported ? LoadedModel{std::move(*imported)} : load_stored_model(file, reporter, backends);
}

Model load_model(const InputFile& file, Reporter& reporter) {
  return load_with_settings(file, reporter).model;
}

}  // namespace oned
