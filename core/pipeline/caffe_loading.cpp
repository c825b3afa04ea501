#include "core/import/caffe/importer.h"
#include "core/pipeline/cut_flags.h"
#include "core/pipeline/importers.h"
#include "core/pipeline/layer_fusion.h"
#include "core/pipeline/step_files.h"

namespace oned {
namespace {

template <Model (*kImport)(const caffe::Files&, const Cut&, Reporter&)>
Model load(const ImportRequest& request) {
  caffe::Files files = {request.bytes};
  const auto beside = [](std::filesystem::path net) {
    return net.replace_extension(".caffemodel");
  };
  const InputFile namesake = {beside(request.file.name), beside(request.file.path)};
  const bool has_namesake = namesake.path != request.file.path && exists(namesake.path);
  for (const InputFile& weights :
       has_namesake ? std::span(&namesake, 1) : input_files(request.step, "weights")) {
    files.weights = map_input(weights);
    files.weights_name = weights.name;
  }
  return fuse_layers(kImport(files, cut_from(request.step.options), request.reporter));
}

// Neither format has a magic number.

bool is_caffe(const ImportRequest& request) {
  return request.file.name.ends_with(".caffemodel") || caffe::looks_like_prototxt(request.bytes);
}

bool is_caffe2(const ImportRequest& request) { return caffe::looks_like_caffe2(request.bytes); }

constexpr Importer kImporters[] = {{"import-caffe", is_caffe, load<caffe::import_caffe>},
                                   {"import-caffe2", is_caffe2, load<caffe::import_caffe2>}};

}  // namespace

std::span<const Importer> caffe_importers() { return kImporters; }

}  // namespace oned
