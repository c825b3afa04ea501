#pragma once

#include "core/base/reporter.h"
#include "core/quantize/recipe.h"

namespace oned {

/// The range of each index of `axis`, or of the whole constant. Each includes zero.
std::vector<FloatRange> ranges_of(const Value& constant, std::optional<int> axis = {});

/// The axis along which a layer's weights have their scales.
std::optional<int> weight_axis(const Node& layer, Granularity granularity);

std::vector<Grid> weight_grids(std::span<const FloatRange> ranges, const Scheme& scheme);

/// Turns a float constant into integers, with a grid for each index of `axis`, or one in all.
void quantize_constant(Value& constant, std::span<const Grid> grids, DType dtype,
                       std::optional<int> axis = {});

/// Gives each element the scale of its own magnitude.
void quantize_per_value(Value& constant, DType dtype);

/// Moves a layer's float weights onto the grids that quantize_layer() will put them on.
void round_weights(const Node& layer, Precision precision);

/// Quantizes the weights, over `ranges`, and the bias of a layer whose input is quantized. Where
/// the bias would not fit its integers, the weights get a coarser scale.
void quantize_layer(const Node& layer, Precision precision, std::span<const FloatRange> ranges,
                    Reporter& reporter);

}  // namespace oned
