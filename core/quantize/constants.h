#pragma once

#include "core/base/reporter.h"
#include "core/ir/graph.h"
#include "core/quantize/scheme.h"

namespace oned {

/// Gives each use of a float32 constant a value of its own, since each may need other integers.
void unshare_float_constants(Graph& graph);

FloatRange range_of_constant(const Value& constant);

void quantize_constant(Value& constant, const Grid& grid, DType dtype);

/// Moves a layer's float weights onto the grid that quantize_layer() will put them on.
void round_weights(const Node& layer, const Scheme& scheme, Granularity granularity);

/// Quantizes the weights and the bias of a layer whose input is quantized. Where the bias would
/// not fit its integers, the weights get a coarser scale.
void quantize_layer(const Node& layer, const Scheme& scheme, Granularity granularity,
                    Reporter& reporter);

}  // namespace oned
