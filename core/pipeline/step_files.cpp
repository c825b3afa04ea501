#include "core/pipeline/step_files.h"

#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/ir/verifier.h"

namespace oned {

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
