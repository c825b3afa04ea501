#include "core/base/lines.h"
#include "core/import/onnx/importer.h"
#include "core/outline/external_files.h"
#include "core/pipeline/importers.h"
#include "core/pipeline/shape_list.h"

namespace oned {
namespace {

Model load_onnx(const ImportRequest& request) {
  const Options& options = request.step.options;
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

  return onnx::import_model(request.bytes, chosen);
}

constexpr Importer kOnnx = {
    "import-onnx", [](const ImportRequest& request) { return looks_like_onnx(request.bytes); },
    load_onnx};

}  // namespace

std::span<const Importer> onnx_importers() { return {&kOnnx, 1}; }

}  // namespace oned
