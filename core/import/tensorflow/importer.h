#pragma once

#include "core/base/reporter.h"
#include "core/import/common/cut.h"
#include "core/import/tensorflow/checkpoint.h"
#include "core/ir/model.h"

namespace oned::tensorflow {

struct ImportOptions {
  /// Its names are tensors, or keys of a signature.
  Cut cut;
  /// Of a SavedModel. Without any, its default one. The first becomes the main graph.
  std::vector<std::string> signatures;
};

/// `open` reaches a SavedModel's files, and is null for a GraphDef. Operators on channels-first
/// tensors still lie between transposes. Fails with the list of all that is unsupported.
Model import_model(const Source& source, const FileOpener& open, const ImportOptions& options,
                   Reporter& reporter);

/// A SavedModel's signatures, with the default one first.
std::vector<std::string> signature_keys(const Source& source);

}  // namespace oned::tensorflow
