#include "core/quantize/activations.h"

#include <algorithm>
#include <ranges>

#include "core/ops/conversion.h"
#include "core/ops/movement.h"
#include "core/ops/pooling.h"
#include "core/quantize/operator_rules.h"

namespace oned {
namespace {

bool is_read_only_by(const Value& value, const Node* node) {
  return std::ranges::all_of(value.uses(), [&](const Use& use) { return use.node == node; });
}

void propagate_backward(Parameters& parameters, const Node* node, OutputScale rule) {
  const bool imposes =
      rule == OutputScale::kImposed && fused_activation(*node) == Activation::kNone;
  if (!imposes && rule != OutputScale::kShared) return;
  const Affine wanted = parameters.at(node->output());
  for (const Value* input : node->inputs().first(imposes ? node->inputs().size() : 1)) {
    if (is_read_only_by(*input, node)) parameters[input] = wanted;
  }
}

}  // namespace

void propagate(Parameters& parameters, std::span<Node* const> nodes, const Scheme& scheme,
               bool max_pool_keeps_scale) {
  const auto rule_of = [&](const Node* node) {
    if (max_pool_keeps_scale && node->as<MaxPool2D>()) return OutputScale::kOfInput;
    return find_rule(*node)->output_scale(scheme.convention);
  };
  for (const Node* node : std::views::reverse(nodes)) {
    propagate_backward(parameters, node, rule_of(node));
  }
  for (const Node* node : nodes) {
    const OutputScale rule = rule_of(node);
    Affine& output = parameters.at(node->output());
    if (rule == OutputScale::kSoftmax) output = scheme.softmax_output;
    if (rule == OutputScale::kOfInput || rule == OutputScale::kShared) {
      output = parameters.at(node->input(0));
    }
  }
}

void requantize_imposed_inputs(Graph& graph, std::span<Node* const> nodes, const Scheme& scheme) {
  if (scheme.convention != Convention::kTflite) return;
  for (Node* node : nodes) {
    if (find_rule(*node)->output_scale(scheme.convention) != OutputScale::kImposed) continue;
    const TensorType& wanted = node->output()->type;
    for (int i = 0; i < std::ssize(node->inputs()); ++i) {
      Value* input = node->input(i);
      if (same_scale(input->type, wanted)) continue;
      Value* rescaled = graph.add_value(
          {graph.fresh_name(input->name + "_Quantize"),
           {wanted.dtype, input->shape(), Quantization::per_tensor(wanted.quantization.affine())}});
      graph.add_node(Quantize{}, std::span(&input, 1), std::span(&rescaled, 1), node);
      graph.set_use({node, i}, rescaled);
    }
  }
}

}  // namespace oned
