#pragma once

#include <string>
#include <vector>

#include "core/ir/model.h"

namespace oned {

/// Spells out in TFLite's operators what only circle or onert has. Returns a line for each operator
/// that LiteRT still could not take.
std::vector<std::string> lower_for_tflite(Model& model);

}  // namespace oned
