#include "core/import/onnx/importer.h"
#include "core/options/spelling.h"
#include "core/outline/external_files.h"
#include "core/passes/integer_fusion.h"
#include "core/passes/layout.h"
#include "core/passes/registry.h"
#include "core/pipeline/given_options.h"
#include "core/pipeline/importers.h"
#include "core/pipeline/layer_fusion.h"
#include "core/pipeline/shape_list.h"
#include "core/rewrite/driver.h"

namespace oned {
namespace {

std::map<std::string, Shape> shapes_in(const Options& options, const std::string& flag) {
  std::map<std::string, Shape> shapes;
  if (!options.has(flag)) return shapes;
  for (const auto& [name, shape] : parse_shapes(options.text(flag))) {
    if (shapes.emplace(name, shape).second) continue;
    fail_as(ErrorKind::kUsage, "--", flag,
            " needs another name before each shape, as in \"a[1,2],b[3]\"");
  }
  return shapes;
}

Model load_onnx(const ImportRequest& request) {
  const Options& options = request.step.options;
  for (const char* flag :
       {"converter_version", "model_format", "save_intermediate", "force_ext", "disable_ext"}) {
    if (options.has(flag))
      request.reporter.warn(concat("--", flag, " has no effect: ONNX becomes circle in one step"));
  }
  auto [model, has_halves] =
      onnx::import_model(request.bytes, {.folder = request.file.path.parent_path(),
                                         .inputs = comma_list(text_or(options, "input_arrays")),
                                         .outputs = comma_list(text_or(options, "output_arrays")),
                                         .input_shapes = shapes_in(options, "input_shapes"),
                                         .output_shapes = shapes_in(options, "output_shapes"),
                                         .unrolls_rnn = options.has("unroll_rnn"),
                                         .unrolls_lstm = options.has("unroll_lstm")});
  // Before operator set 20 a GELU is spelled out, and Erf is no builtin.
  apply_passes(model, select_passes(std::vector<std::string_view>{"fuse_gelu"}));
  fuse_integer_operators(model);
  if (options.has("nchw_to_nhwc_input_shape")) inputs_to_nhwc(model);
  if (options.has("nchw_to_nhwc_output_shape")) outputs_to_nhwc(model);
  // Folding a scale into float16 weights would double their size.
  if (!has_halves) return fuse_layers(std::move(model));
  settle_layout(model);  // While the constants still fold.
  onnx::store_halves(model);
  return std::move(model);
}

constexpr Importer kOnnx = {
    "import-onnx", [](const ImportRequest& request) { return looks_like_onnx(request.bytes); },
    load_onnx};

}  // namespace

std::span<const Importer> onnx_importers() { return {&kOnnx, 1}; }

}  // namespace oned
