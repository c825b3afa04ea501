#include "core/pipeline/step_files.h"

#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/formats/nnpackage.h"
#include "core/formats/package_linker.h"
#include "core/formats/zip.h"
#include "core/ir/verifier.h"
#include "core/options/connections.h"
#include "core/pipeline/connected_parts.h"
#include "core/pipeline/importers.h"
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

std::span<const InputFile> input_files(const Step& step, std::string_view option) {
  const auto found = step.inputs.find(std::string(option));
  if (found == step.inputs.end()) return {};
  return found->second;
}

const InputFile& input_file(const Step& step, std::string_view option) {
  const std::span<const InputFile> files = input_files(step, option);
  if (files.empty()) fail_as(ErrorKind::kUsage, "--", option, " is required");
  return files.front();
}

Bytes map_input(const InputFile& file) { return map_file(file.path, file.name); }

LoadedModel load_with_settings(const InputFile& file, Reporter& reporter, const Step& import_step,
                               const Backends* backends) {
  if (Connections::are_in(file.name)) {
    ConnectedParts parts(file);
    return {with_context(file.name,
                         [&] { return link_models(parts.wiring, std::move(parts.models)); })};
  }
  std::error_code unreadable;
  const bool is_folder = std::filesystem::is_directory(file.path, unreadable);
  const Bytes bytes = is_folder ? Bytes() : map_input(file);
  return with_context(file.name, [&]() -> LoadedModel {
    const ImportRequest request{file, bytes, import_step, reporter};
    if (const Importer* importer = find_importer(request)) return {import_with(*importer, request)};
    if (!is_folder && !is_zip(bytes)) return {read_model(bytes)};
    const Package package = is_folder ? read_package(file.path) : read_zipped_package(bytes);
    for (const std::string& warning : package.warnings)
      reporter.warn(concat(file.name, ": ", warning));
    LoadedModel loaded{.settings = package.settings};
    loaded.model = link_package(package, member_opener(backends, loaded.is_precompiled));
    return loaded;
  });
}

Model load_model(const InputFile& file, Reporter& reporter) {
  return load_with_settings(file, reporter).model;
}

void save_model(const Model& model, const Step& step, ModelFormat format) {
  save_model(model.clone(), step, format);
}

void save_model(Model&& model, const Step& step, ModelFormat format) {
  // A rewrite can make more sizes known. Reading would work them out, so that writing again would
  // give other bytes.
  try {
    verify(model);
    for (Graph& graph : model.graphs) infer_shapes(graph);
  } catch (const Error& error) {
    fail_as(ErrorKind::kBadConfig, "the resulting model is invalid: ", error.what());
  }
  const std::filesystem::path path = step.outputs / "output_path";
  format == ModelFormat::kCircle ? write_circle(model, path) : write_tflite(model, path);
}

}  // namespace oned
