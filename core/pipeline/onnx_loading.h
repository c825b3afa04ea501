#pragma once

#include "core/ir/model.h"
#include "core/options/options.h"

namespace oned {

/// Imports an ONNX file and settles its layout, under the options "input_shapes" and
/// "output_arrays".
Model load_onnx(const Bytes& file, const Options& options = {});

}  // namespace oned
