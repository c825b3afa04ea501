#pragma once

#include "core/base/reporter.h"
#include "core/quantize/float_model.h"
#include "core/quantize/recipe.h"

namespace oned {

struct Lowered {
  Model model;
  /// What each operator of the float model has become.
  std::unordered_map<const Node*, const Node*> nodes;
  /// The float model's value that each activation stands for.
  std::unordered_map<const Value*, const Value*> sources;
};

/// Builds the quantized model. A QUANTIZE or DEQUANTIZE stands wherever two types meet. Ports keep
/// their names and order; those of subgraphs stay float.
Lowered lower(const FloatModel& floats, const Recipe& recipe, Reporter& reporter);

}  // namespace oned
