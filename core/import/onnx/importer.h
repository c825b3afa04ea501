#pragma once

#include <map>

#include "core/ir/model.h"

namespace oned::onnx {

struct ImportOptions {
  /// By input name. The name is empty for a model of one input.
  std::map<std::string, Shape> input_shapes;
  /// In place of the graph's own, if there are any.
  std::vector<std::string> outputs;
};

/// Each convolution still lies between two transposes. Fails with the list of all that is
/// unsupported.
Model import_model(const Bytes& file, const ImportOptions& options = {});

}  // namespace oned::onnx
