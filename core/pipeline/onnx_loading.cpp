#include "core/pipeline/onnx_loading.h"

#include "core/base/lines.h"
#include "core/import/onnx/importer.h"
#include "core/ir/verifier.h"
#include "core/passes/layout.h"
#include "core/pipeline/shape_list.h"

namespace oned {

Model load_onnx(const Bytes& file, const Options& options) {
  onnx::ImportOptions chosen;
  if (options.has("input_shapes")) {
    for (const auto& [name, shape] : parse_shapes(options.text("input_shapes"))) {
      if (chosen.input_shapes.emplace(name, shape).second) continue;
      fail_as(ErrorKind::kUsage,
              "--input_shapes needs another name before each shape, as in \"a[1,2],b[3]\"");
    }
  }
  std::istringstream outputs(options.has("output_arrays") ? options.text("output_arrays") : "");
  for (std::string name; std::getline(outputs, name, ',');) chosen.outputs.emplace_back(trim(name));

  Model model = onnx::import_model(file, chosen);
  settle_layout(model);
  verify(model);
  return model;
}

}  // namespace oned
