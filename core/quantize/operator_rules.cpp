#include "core/quantize/operator_rules.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/names.h"
#include "core/ir/inference.h"
#include "core/ops/activation.h"
#include "core/ops/arithmetic.h"
#include "core/ops/convolution.h"
#include "core/ops/fully_connected.h"
#include "core/ops/movement.h"
#include "core/ops/pooling.h"
#include "core/ops/reduction.h"
#include "core/ops/reshaping.h"

namespace oned {
namespace {

using enum OutputScale;

template <class Layer>
constexpr OperatorRule layer_rule() {
  return {.op = &Layer::def, .channel_axis = Layer::kChannelAxis};
}

constexpr OperatorRule kRules[] = {
    {&Add::def},
    {&AveragePool2D::def, kRecorded, kOfInput},
    {&Concatenation::def, kImposed},
    layer_rule<Conv2D>(),
    layer_rule<DepthwiseConv2D>(),
    layer_rule<FullyConnected>(),
    {&HardSwish::def},
    {&MaxPool2D::def, kRecorded, kOfInput},
    {&Mean::def},
    {&Mul::def},
    {&Pad::def, kRecorded, kShared},
    {&Prelu::def},
    {&Relu::def},
    {&Relu6::def},
    {&ReluN1To1::def},
    {&Reshape::def, kShared},
    {&Softmax::def, kSoftmax},
    {&Squeeze::def, kShared},
    {&Sub::def},
    {&Transpose::def, kShared},
};

/// Why the node cannot be quantized; empty if it can.
std::string obstacle(const Node& node) {
  const OperatorRule* rule = find_rule(node);
  if (rule == nullptr) return "it has no quantized form";
  if (node.has_effects()) return "it reads a variable";
  for (const Value* input : node.inputs()) {
    if (input && is_float(input->dtype()) && input->dtype() != DType::kFloat32) {
      return concat("it reads ", input->dtype());
    }
  }
  if (const Activation activation = fused_activation(node); !is_clamp(activation)) {
    return concat("fused_activation_function ",
                  enumerator_names(activation)[static_cast<int>(activation)],
                  " has no quantized form");
  }
  if (const auto* layer = node.as<FullyConnected>()) {
    if (layer->weights_format != FullyConnected::kRowMajor) return "its weights are shuffled";
  }
  if (rule->channel_axis) {
    const Value* bias = node.input(WeightedInputs::kBias);
    if (!node.input(WeightedInputs::kWeights)->data) return "its weights are not constant";
    if (bias && !bias->data) return "its bias is not constant";
  }
  return infer_outputs(node).unsupported;
}

void require_supported_operators(Graph& graph) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> found;
  for (const Node* node : float_nodes(graph)) {
    const std::string why = obstacle(*node);
    if (why.empty()) continue;
    found[{std::string(node->op.name()), why}].emplace_back(node->name());
  }
  std::string lines;
  for (const auto& [kind, names] : found) {
    lines += concat("\n  ", names.size(), " x ", kind.first, " (", first_names(names),
                    "): ", kind.second);
  }
  require(lines.empty(), "these operators cannot be quantized:", lines);
}

}  // namespace

const OperatorRule* find_rule(const Node& node) {
  const auto* const found = std::ranges::find(kRules, &node.op.def(), &OperatorRule::op);
  return found == std::end(kRules) ? nullptr : found;
}

std::vector<Node*> float_nodes(Graph& graph) {
  const auto holds_floats = [](const Value* value) { return value && is_float(value->dtype()); };
  std::vector<Node*> nodes = graph.node_list();
  std::erase_if(nodes, [&](const Node* node) {
    return std::ranges::none_of(node->inputs(), holds_floats) &&
           std::ranges::none_of(node->outputs(), holds_floats);
  });
  return nodes;
}

Activation fused_activation(const Node& node) {
  for (const Attribute& attribute : node.op.attributes()) {
    if (attribute.name == "fused_activation_function") {
      return static_cast<Activation>(std::get<int64_t>(attribute.value));
    }
  }
  return Activation::kNone;
}

void require_quantizable(Graph& graph) {
  for (const Value& value : graph.values()) {
    require(!value.type.is_quantized(), "the model is already quantized: '", value.name, "' is ",
            value.dtype(), " with a scale; start from its float32 original");
  }
  require_supported_operators(graph);
  const auto is_float32 = [](const Value& value) { return value.dtype() == DType::kFloat32; };
  require(std::ranges::any_of(graph.values(), is_float32), "the model has no float32 tensor");
  for (const Value& value : graph.values()) {
    if (!value.is_constant() || !is_float32(value)) continue;
    const auto is_finite = [](float x) { return std::isfinite(x); };
    require(std::ranges::all_of(value.data->as<float>(), is_finite), "constant '", value.name,
            "' holds NaN or infinity");
  }
}

}  // namespace oned
