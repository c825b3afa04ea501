#include "core/quantize/static_cost.h"

#include "core/ops/batch_matmul.h"
#include "core/ops/transposed_convolution.h"
#include "core/quantize/operator_rules.h"

namespace oned {
namespace {

// Rough figures for `cpu`, between its kernels with and without 8-bit dot products.
constexpr double kPerOperator = 2000;
constexpr double kPerConstantByte = 1;
constexpr double kPerConvertedElement = 6;

double per_multiply_add(const Scheme& scheme) {
  if (!scheme.is_integer()) return scheme.is_dynamic ? 0.5 : 1;
  if (scheme.activations != DType::kInt16) return scheme.weights == DType::kUInt8 ? 0.58 : 0.45;
  return scheme.weights == DType::kInt16 ? 1.15 : 0.6;
}

/// Integers are computed on as floats, and floats can be fused with their neighbours.
double per_element(const Node& node, const Scheme& scheme) {
  if (node.op.def().kind == OpKind::kReshapes) return 0;
  if (moves_data(node)) return 2 + static_cast<double>(element_size(scheme.activations)) / 2;
  if (layer_operands(node)) return scheme.is_dynamic ? 6 : 2;
  return scheme.is_integer() ? 6 : 4;
}

double elements_of(const Value* value, const Records& records) {
  const auto found = records.find(value);
  return found == records.end() ? 0 : found->second.elements;
}

/// With the sizes that calibration saw.
double multiply_adds(const Node& node, const Records& records) {
  if (const std::optional<LayerOperands> layer = layer_operands(node)) {
    const Value& weights = *node.input(LayerOperands::kWeights);
    if (!weights.is_constant() || weights.type.elements() == 0) return 0;
    const Dims dims = weights.shape().dims();
    const bool scatters = node.as<TransposeConv>() != nullptr;
    return elements_of(scatters ? node.input(layer->input) : node.output(), records) *
           static_cast<double>(dims.product()) / dims[scatters ? 3 : layer->channel_axis];
  }
  const auto* product = node.as<BatchMatMul>();
  if (!product) return 0;
  const Value* left = node.input(0);
  const int64_t seen = records.contains(left) ? records.at(left).last_dim : 1;
  const int axis = left->shape().rank() - (product->adjoint_lhs ? 2 : 1);
  const int64_t depth = axis < 0 ? seen : left->shape()[axis].value_or(seen);
  return elements_of(node.output(), records) * static_cast<double>(depth);
}

}  // namespace

double operator_cost(const Node& node, const Scheme& scheme, const Records& records) {
  double cost = multiply_adds(node, records) * per_multiply_add(scheme);
  for (const Value* output : node.outputs()) {
    cost += elements_of(output, records) * per_element(node, scheme);
  }
  for (const Value* input : node.inputs()) {
    if (!holds_floats(input) || !input->is_constant()) continue;
    const DType type =
        layer_operands(node) || !scheme.is_integer() ? scheme.weights : scheme.activations;
    cost += kPerConstantByte * static_cast<double>(byte_size(type, input->type.elements()));
  }
  return cost;
}

double conversion_cost(const Value& value, const Records& records) {
  return kPerOperator + kPerConvertedElement * elements_of(&value, records);
}

}  // namespace oned
