#pragma once

#include "core/quantize/recipe.h"

namespace oned {

/// Whether a dynamic scheme lets this operator multiply integers.
bool has_hybrid_kernel(const Node& node);

/// Stores the weights of an operator whose activations stay float in a narrower type, behind a
/// DEQUANTIZE unless its kernel is hybrid. `tuned` may be null.
void store_weights(Graph& graph, Node& node, Precision precision, const TunedLayer* tuned);

}  // namespace oned
