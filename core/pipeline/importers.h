#pragma once

#include <span>

#include "core/ir/model.h"
#include "core/pipeline/step.h"

namespace oned {

/// What an importer is given. `step` has its flags and further files, and is empty where a command
/// takes the model directly.
struct ImportRequest {
  const InputFile& file;
  /// Empty for a folder.
  const Bytes& bytes;
  const Step& step;
  Reporter& reporter;
};

/// A reader of another framework's models.
struct Importer {
  /// The step that asks for it, such as "import-onnx". Of several with one name, the first that
  /// recognizes the file is taken, and else the first.
  std::string_view command;
  bool (*recognizes)(const ImportRequest&);
  /// The layout is settled afterwards.
  Model (*import)(const ImportRequest&);
};

/// The importer for the request's step if that names one, else for its file. Null if there is none.
const Importer* find_importer(const ImportRequest& request);

/// Imports, settles the layout and verifies.
Model import_with(const Importer& importer, const ImportRequest& request);

// Each is defined in the source file of its framework.
std::span<const Importer> caffe_importers();
std::span<const Importer> keras_importers();
std::span<const Importer> onnx_importers();
std::span<const Importer> tensorflow_importers();

}  // namespace oned
