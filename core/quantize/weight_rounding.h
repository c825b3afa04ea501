#pragma once

#include "core/quantize/layer_inputs.h"
#include "core/quantize/recipe.h"

namespace oned {

/// Rounds a layer's weights one column after another, each making up for the error that those
/// before it leave in the output. The bias, if there is one, takes up the mean error that remains.
TunedLayer tune_layer(const Node& layer, Precision precision, const InputMoments& moments,
                      int threads);

}  // namespace oned
