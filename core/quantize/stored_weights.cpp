#include "core/quantize/stored_weights.h"

#include "core/ops/batch_matmul.h"
#include "core/ops/conversion.h"
#include "core/ops/convolution.h"
#include "core/ops/cost.h"
#include "core/ops/fully_connected.h"
#include "core/ops/indexing.h"
#include "core/ops/lookup.h"
#include "core/quantize/constants.h"
#include "core/quantize/extremes.h"
#include "core/quantize/operator_rules.h"

namespace oned {
namespace {

/// The axis of output channels or of rows, if this input is a matrix of weights or a table.
std::optional<int> channel_axis(const Node& node, int input) {
  const int rank = node.input(input)->shape().rank();
  if (rank < 2) return std::nullopt;
  if (const std::optional<LayerOperands> layer = layer_operands(node)) {
    const auto* dense = node.as<FullyConnected>();
    const bool is_shuffled = dense && dense->weights_format != FullyConnected::kRowMajor;
    if (input != LayerOperands::kWeights || is_shuffled) return std::nullopt;
    return layer->channel_axis;
  }
  if (const auto* product = node.as<BatchMatMul>()) {
    const bool is_last = input == 0 ? product->adjoint_lhs : !product->adjoint_rhs;
    return rank - (is_last ? 1 : 2);
  }
  const bool recurs = input > 0 && rank == 2 && !multiply_adds(node).is(0);
  if (recurs || node.as<Gather>() || node.as<EmbeddingLookup>()) return 0;
  return std::nullopt;
}

bool lies_within(const Value& constant, float limit) {
  const FloatRange range = extremes(constant.data->as<float>());
  return -limit <= range.min && range.max <= limit;  // False for NaN.
}

void make_float16(Value& constant) {
  std::vector<uint16_t> halves(constant.type.elements());
  std::ranges::transform(constant.data->as<float>(), halves.begin(), float_to_half);
  constant.type.dtype = DType::kFloat16;
  constant.data = Bytes::of(halves);
}

void dequantize_input(Graph& graph, Node& node, int input) {
  Value* stored = node.input(input);
  Value* floats = graph.add_value(
      {graph.fresh_name(stored->name + "_Dequantize"), {DType::kFloat32, stored->shape()}});
  graph.add_node(Dequantize{}, std::span(&stored, 1), std::span(&floats, 1), &node);
  graph.set_use({&node, input}, floats);
}

}  // namespace

bool has_hybrid_kernel(const Node& node) { return node.as<FullyConnected>() || node.as<Conv2D>(); }

void store_weights(Graph& graph, Node& node, Precision precision, const TunedLayer* tuned) {
  const Scheme& scheme = *precision.scheme;
  for (int i = 0; i < std::ssize(node.inputs()); ++i) {
    Value* constant = node.input(i);
    // A scalar saves nothing, and may be an epsilon that float16 rounds to zero.
    if (!holds_floats(constant) || !constant->is_constant() || constant->type.elements() < 2)
      continue;
    if (scheme.weights == DType::kFloat16) {
      constexpr float kLargestHalf = 65504;
      if (!lies_within(*constant, kLargestHalf)) continue;
      make_float16(*constant);
      dequantize_input(graph, node, i);
      continue;
    }
    std::optional<int> axis = channel_axis(node, i);
    constexpr float kSmallerThanMasks = 1e30F;
    if (!axis || !lies_within(*constant, kSmallerThanMasks)) continue;
    if (precision.granularity == Granularity::kLayer) axis.reset();
    const std::vector<FloatRange> ranges = tuned ? tuned->ranges : ranges_of(*constant, axis);
    quantize_constant(*constant, weight_grids(ranges, scheme), scheme.weights, axis);
    if (!scheme.is_dynamic || !has_hybrid_kernel(node)) {
      dequantize_input(graph, node, i);
    } else if (const auto* dense = node.as<FullyConnected>()) {
      FullyConnected hybrid = *dense;
      hybrid.asymmetric_quantize_inputs = true;
      node.op = hybrid;
    }
  }
}

}  // namespace oned
