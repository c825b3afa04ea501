#include "core/pipeline/step_files.h"

#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/formats/nnpackage.h"
#include "core/ir/verifier.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

InputFile model_in_package(const InputFile& folder, Reporter& reporter) {
  const Package package = with_context(folder.name, [&] { return read_package(folder.path); });
  require(package.models.size() == 1, folder.name, ": it has ", package.models.size(),
          " models, but only packages of one are supported");
  for (const fs::path& config : package.configs) {
    reporter.warn(concat(folder.name, ": the settings in ", config.string(), " are not applied"));
  }
  return {folder.name / package.models[0], folder.path / package.models[0]};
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

Model load_model(const InputFile& file, Reporter& reporter) {
  std::error_code unreadable;
  const InputFile model =
      fs::is_directory(file.path, unreadable) ? model_in_package(file, reporter) : file;
  const Bytes bytes = map_input(model);
  return with_context(model.name, [&] { return read_model(bytes); });
}

void save_model(const Model& model, const Step& step) {
  // A rewrite can make more sizes known. Reading would work them out, so that writing again would
  // give other bytes.
  Model settled = model.clone();
  try {
    verify(settled);
    for (Graph& graph : settled.graphs) infer_shapes(graph);
  } catch (const Error& error) {
    fail_as(ErrorKind::kBadConfig, "the resulting model is invalid: ", error.what());
  }
  write_circle(settled, step.outputs / "output_path");
}

}  // namespace oned
