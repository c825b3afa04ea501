#include "core/pipeline/importers.h"

#include "core/ir/verifier.h"
#include "core/passes/layout.h"

namespace oned {

const Importer* find_importer(const ImportRequest& request) {
  const bool is_named = request.step.command.starts_with("import-");
  const Importer* first_of_name = nullptr;
  for (const auto family :
       {tensorflow_importers, keras_importers, caffe_importers, onnx_importers}) {
    for (const Importer& importer : family()) {
      if (is_named && importer.command != request.step.command) continue;
      if (importer.recognizes(request)) return &importer;
      if (is_named && first_of_name == nullptr) first_of_name = &importer;
    }
  }
  return first_of_name;
}

Model import_with(const Importer& importer, const ImportRequest& request) {
  Model model = importer.import(request);
  settle_layout(model);
  verify(model);
  return model;
}

}  // namespace oned
