#pragma once

#include <unordered_map>

#include "core/quantize/operator_rules.h"

namespace oned {

/// The scale and zero point of each value that becomes integers, but for a layer's constants.
using Parameters = std::unordered_map<const Value*, Affine>;

/// An operator whose floats are about to become integers.
struct IntegerNode {
  Node* node;
  const Scheme* scheme;
  OutputScale rule;
};

/// Turns each value's own `parameters` into those that the operators' rules ask for. `nodes` are in
/// execution order, and no two share a float constant.
void propagate(Parameters& parameters, std::span<const IntegerNode> nodes);

/// In a quantized graph, puts a QUANTIZE on each input that could not be given the parameters that
/// its kernel needs.
void requantize_uniform_inputs(Graph& graph, std::span<const IntegerNode> nodes);

}  // namespace oned
