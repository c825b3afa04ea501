#pragma once

#include "core/ir/model.h"

namespace oned {

/// Makes an integer operator of each float one that lies between DEQUANTIZE and QUANTIZE. Results
/// may differ by one step.
void fuse_integer_operators(Model& model);

}  // namespace oned
