#include "core/import/keras/importer.h"
#include "core/pipeline/cut_flags.h"
#include "core/pipeline/importers.h"
#include "core/pipeline/layer_fusion.h"

namespace oned {
namespace {

Model load_keras(const ImportRequest& request) {
  for (const char* flag : {"signature", "tags"}) {
    if (request.step.options.has(flag))
      fail_as(ErrorKind::kUsage, "a Keras file has no use for --", flag);
  }
  return fuse_layers(keras::import_model(request.bytes, cut_from(request.step.options)));
}

constexpr Importer kKeras = {
    "import-tf",
    [](const ImportRequest& request) { return keras::looks_like_keras(request.bytes); },
    load_keras};

}  // namespace

std::span<const Importer> keras_importers() { return {&kKeras, 1}; }

}  // namespace oned
