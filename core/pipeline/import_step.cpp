#include "core/pipeline/import_step.h"

#include <map>

#include "core/formats/circle.h"
#include "core/ir/inference.h"
#include "core/passes/tflite_lowering.h"
#include "core/pipeline/step_files.h"

namespace oned {
namespace {

/// They still pass through the compiler, for another runtime.
void warn_of_unrunnable(const Model& model, Reporter& reporter) {
  std::map<std::pair<std::string_view, std::string>, std::vector<const Node*>> by_cause;
  for (const Graph& graph : model.graphs) {
    for (const Node& node : graph.nodes()) {
      const std::string why = infer_outputs(node).unsupported;
      if (!why.empty()) by_cause[{node.op.name(), why}].push_back(&node);
    }
  }
  for (const auto& [cause, nodes] : by_cause) {
    const std::string others = nodes.size() > 1 ? concat(" and ", nodes.size() - 1, " more") : "";
    reporter.warn(concat(*nodes[0], others, " will be kept, but cannot run here: ", cause.second));
  }
}

/// What TFLite lacks stays in the file, as it would in ONE's.
void save_intermediate(Model model, const Step& step, Reporter& reporter) {
  for (const std::string& obstacle : lower_for_tflite(model))
    reporter.warn("LiteRT cannot run the intermediate file: " + obstacle);
  write_tflite(model, step.outputs / "intermediate_path");
}

}  // namespace

void run_import(const Step& step, const Backends&, Reporter& reporter) {
  for (const char* flag : {"v1", "v2", "converter_version"}) {
    if (step.options.has(flag) && step.command != "import-onnx")
      reporter.warn(concat("--", flag, " has no effect: one importer serves both generations"));
  }
  const Model model = load_with_settings(input_file(step, "input_path"), reporter, step).model;
  warn_of_unrunnable(model, reporter);
  save_model(model, step);
  if (step.options.has("save_intermediate")) save_intermediate(model.clone(), step, reporter);
}

void run_import_tflite(const Step& step, const Backends& backends, Reporter& reporter) {
  const InputFile& file = input_file(step, "input_path");
  const Bytes bytes = map_input(file);
  with_context(file.name, [&] {
    require(model_format(bytes) == ModelFormat::kTflite,
            "it is not a TFLite model, but a circle model already");
  });
  run_import(step, backends, reporter);
}

}  // namespace oned
