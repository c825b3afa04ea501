#include "core/quantize/activations.h"

#include <ranges>

#include "core/ops/conversion.h"
#include "core/ops/copying.h"
#include "core/rewrite/node_queries.h"

namespace oned {
namespace {

using enum OutputScale;

bool is_read_only_by(const Value& value, const Node* node) {
  return std::ranges::all_of(value.uses(), [&](const Use& use) { return use.node == node; });
}

void propagate_backward(Parameters& parameters, const IntegerNode& step) {
  const bool imposes = step.rule == kImposed || step.rule == kUniform;
  if (imposes ? fused_activation(*step.node) != Activation::kNone : step.rule != kShared) return;
  const Affine wanted = parameters.at(step.node->output());
  for (const Value* input : step.node->inputs()) {
    if (holds_floats(input) && is_read_only_by(*input, step.node)) parameters[input] = wanted;
  }
}

void propagate_forward(Parameters& parameters, const IntegerNode& step) {
  const Node& node = *step.node;
  for (const Value* output : node.outputs()) {
    if (!holds_floats(output)) continue;
    Affine& affine = parameters.at(output);
    if (step.rule == kOfInput || step.rule == kShared) {
      affine = parameters.at(*std::ranges::find_if(node.inputs(), holds_floats));
    } else if (step.rule == kWhole) {
      affine.scale = std::max(1.0F, std::round(affine.scale));
    } else {
      affine = fixed_output(node, *step.scheme).value_or(affine);
    }
  }
  if (pads_with_nothing(node)) parameters[node.input(2)] = parameters.at(node.output());
}

}  // namespace

void propagate(Parameters& parameters, std::span<const IntegerNode> nodes) {
  for (const IntegerNode& step : std::views::reverse(nodes)) propagate_backward(parameters, step);
  for (const IntegerNode& step : nodes) propagate_forward(parameters, step);
}

void requantize_uniform_inputs(Graph& graph, std::span<const IntegerNode> nodes) {
  for (const auto& [node, scheme, rule] : nodes) {
    if (rule != kUniform) continue;
    const TensorType& wanted = node->output()->type;
    for (int i = 0; i < std::ssize(node->inputs()); ++i) {
      Value* input = node->input(i);
      if (!input || !input->type.is_quantized() || same_scale(input->type, wanted)) continue;
      Value* rescaled = graph.add_value(
          {graph.fresh_name(input->name + "_Quantize"),
           {wanted.dtype, input->shape(), Quantization::per_tensor(wanted.quantization.affine())}});
      graph.add_node(Quantize{}, std::span(&input, 1), std::span(&rescaled, 1), node);
      graph.set_use({node, i}, rescaled);
    }
  }
}

}  // namespace oned
