#include "core/pipeline/package_annotations.h"

#include "core/formats/nnpackage.h"
#include "core/pipeline/image_input.h"
#include "core/pipeline/step_files.h"
#include "core/pipeline/top_classes.h"

namespace oned {

Annotations recorded_annotations(const InputFile& model) {
  Annotations annotations =
      with_context(model.name, [&] { return read_annotations(package_files(model.path)); });
  try {
    const Preprocessing checked(annotations.preprocessing);
  } catch (const Error& error) {
    fail(model.name, ": its recorded preprocessing is wrong: ", error.what());
  }
  return annotations;
}

Annotations annotations_for(const Step& step, const InputFile& model) {
  Annotations annotations = recorded_annotations(model);
  for (const auto& [name, text] : image_flags(step.options)) annotations.preprocessing[name] = text;
  for (const InputFile& file : input_files(step, "labels")) {
    const Bytes bytes = map_input(file);
    annotations.labels = with_context(file.name, [&] { return parse_labels(bytes.text()); });
  }
  return annotations;
}

void check_annotations(const Annotations& annotations, const Graph& graph, Reporter& reporter) {
  std::vector<TensorType> outputs;
  for (const Value* output : graph.outputs()) outputs.push_back(output->type);
  if (const std::string misfit = labels_misfit(annotations.labels, outputs); !misfit.empty()) {
    reporter.warn(misfit);
  }
  if (annotations.preprocessing.empty()) return;
  std::vector<std::string> problems;
  for (const Value* input : graph.inputs()) {
    try {
      const ImageInput fitting(*input, Preprocessing(annotations.preprocessing));
      return;
    } catch (const Error& error) {
      problems.emplace_back(error.what());
    }
  }
  fail("the image options fit no input: ", join(problems, "; "));
}

}  // namespace oned
