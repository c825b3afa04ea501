#pragma once

#include "core/ir/graph.h"

namespace oned {

/// LiteRT lacks some quantized operators, and computes others wrongly without a word, such as a
/// pool that changes the scale. This puts those between conversions to and from float32.
void use_litert_quantized_forms(Graph& graph);

}  // namespace oned
