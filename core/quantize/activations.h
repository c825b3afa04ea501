#pragma once

#include <unordered_map>

#include "core/ir/graph.h"
#include "core/quantize/scheme.h"

namespace oned {

/// The scale and zero point of each float activation, and of each constant that must have an
/// activation's.
using Parameters = std::unordered_map<const Value*, Affine>;

/// Turns each activation's own `parameters` into those that the operators' rules ask for.
/// `nodes` are in execution order, and no two share a float constant.
void propagate(Parameters& parameters, std::span<Node* const> nodes, const Scheme& scheme,
               bool max_pool_keeps_scale);

/// In a quantized graph, puts a QUANTIZE on each input that could not be given the parameters that
/// its operator imposes. TFLite's kernels need that; ONE's rescale as they copy.
void requantize_imposed_inputs(Graph& graph, std::span<Node* const> nodes, const Scheme& scheme);

}  // namespace oned
