#include "core/quantize/float_model.h"

#include <list>

#include "core/ir/inference.h"
#include "core/ops/fully_connected.h"
#include "core/quantize/extremes.h"
#include "core/quantize/operator_rules.h"
#include "core/rewrite/folding.h"
#include "core/rewrite/node_queries.h"

namespace oned {
namespace {

void unshare_float_constants(Graph& graph) {
  for (Value* value : graph.value_list()) {
    if (!value->is_constant() || !holds_floats(value)) continue;
    const std::vector<Use> uses(value->uses().begin(), value->uses().end());
    const bool is_port = value->is_graph_output();  // Then the original stays the output.
    for (size_t i = is_port ? 0 : 1; i < uses.size(); ++i) {
      if (uses[i].node == nullptr) continue;
      graph.set_use(uses[i],
                    graph.add_value({graph.fresh_name(value->name), value->type, value->data}));
    }
  }
}

/// Asks the shape rule about the node with its floats turned into the scheme's integers.
std::string missing_kernel(const Node& node, const Scheme& scheme) {
  const auto as_integers = [](TensorType type, DType dtype) {
    if (type.dtype != DType::kFloat32) return type;
    return TensorType{dtype, std::move(type.shape), Quantization::per_tensor({})};
  };
  const std::optional<LayerOperands> layer = layer_operands(node);
  std::list<Value> stand_ins;
  std::vector<Value*> inputs(node.inputs().begin(), node.inputs().end());
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (!holds_floats(inputs[i])) continue;
    const DType dtype = layer && i == LayerOperands::kWeights ? scheme.weights
                        : layer && i == layer->bias           ? DType::kInt32
                                                              : scheme.activations;
    inputs[i] = &stand_ins.emplace_back(ValueInfo{.type = as_integers(inputs[i]->type, dtype)});
  }
  std::vector<TensorType> outputs;
  for (const Value* output : node.outputs()) {
    outputs.push_back(as_integers(output->type, scheme.activations));
  }
  return infer_outputs(node.op, inputs, outputs).unsupported;
}

/// The operators that make `value` of a CAST's result and constants; none if it has other sources.
std::vector<const Node*> chain_from_cast(const Value* value) {
  const auto varies = [](const Value* input) {
    return holds_floats(input) && !input->is_constant();
  };
  std::vector<const Node*> chain;
  while (value && value->producer()) {
    const Node* writer = value->producer();
    if (is_among(*writer, {"CAST"})) return chain;
    if (layer_operands(*writer) || std::ranges::count_if(writer->inputs(), varies) != 1) break;
    chain.push_back(writer);
    value = *std::ranges::find_if(writer->inputs(), varies);
  }
  return {};
}

std::string layer_obstacle(const Node& node, const LayerOperands& layer) {
  const auto* dense = node.as<FullyConnected>();
  if (dense && dense->weights_format != FullyConnected::kRowMajor) {
    return "its weights are shuffled";
  }
  if (!node.input(LayerOperands::kWeights)->is_constant()) return "its weights are not constant";
  const Value* bias = node.input(layer.bias);
  return bias && !bias->is_constant() ? "its bias is not constant" : "";
}

}  // namespace

FloatModel::FloatModel(const Model& original) : model_(original.clone()) {
  bool has_floats = false;
  for (Graph& graph : model_.graphs) {
    for (const Value& value : graph.values()) {
      require(!value.type.is_quantized(), "the model is already quantized: '", value.name, "' is ",
              value.dtype(), " with a scale; start from its float32 original, or change it with ",
              "--requantize, --fake_quantize, --force_quantparam or --copy_quantparam");
    }
    fold_all(graph);
    unshare_float_constants(graph);
    for (Value* value : graph.value_list()) {
      value->type.quantization = {};
      has_floats = has_floats || holds_floats(value);
    }
    for (const Node& node : graph.nodes()) {
      if (touches_floats(node)) nodes_.push_back(&node);
    }
    trace_masks_and_sizes(graph);
  }
  require(has_floats, "the model has no float32 tensor");
}

void FloatModel::trace_masks_and_sizes(const Graph& graph) {
  constexpr float kMaskValue = -1e30F;
  for (const Value& value : graph.values()) {
    if (!value.is_constant()) continue;
    sizes_.insert(&value);
    if (!holds_floats(&value)) continue;
    const FloatRange range = extremes(value.data->as<float>());
    if (std::isnan(range.min) || range.max == INFINITY) not_finite_.insert(&value);
    if (range.min <= kMaskValue) masked_.insert(&value);
  }
  for (const Node& node : graph.nodes()) {
    const auto is_size = [&](const Value* input) { return !input || sizes_.contains(input); };
    const bool gives_sizes = node.op.def().kind == OpKind::kReadsShapes ||
                             (!node.has_effects() && std::ranges::all_of(node.inputs(), is_size));
    const bool passes_mask =
        std::ranges::any_of(node.inputs(), [&](const Value* it) { return is_masked(it); }) &&
        !pads_with_nothing(node) && node.op.def().kind != OpKind::kReadsShapes &&
        !is_among(node, {"EXP", "LOGISTIC", "MAXIMUM", "REDUCE_MAX", "SOFTMAX"});
    for (const Value* output : node.outputs()) {
      if (gives_sizes) sizes_.insert(output);
      if (passes_mask && holds_floats(output)) masked_.insert(output);
    }
    if (!passes_mask) continue;
    for (const Value* input : node.inputs()) {
      const std::vector<const Node*> chain = chain_from_cast(input);
      mask_makers_.insert(chain.begin(), chain.end());
    }
  }
}

bool FloatModel::stays_as_it_is(const Node& node) const {
  return is_among(node, {"ASSIGN_VARIABLE", "CAST", "DYNAMIC_UPDATE_SLICE", "IF", "READ_VARIABLE",
                         "WHILE"}) ||
         mask_makers_.contains(&node) ||
         (!node.outputs().empty() && sizes_.contains(node.output()));
}

std::string FloatModel::obstacle(const Node& node, const Scheme& scheme) const {
  if (output_scale(node, scheme) == OutputScale::kNone) {
    return node.op.def().custom == Custom::kNo
               ? "it has no quantized form"
               : "it is a custom operator, which `onecc optimize --auto` may replace";
  }
  if (node.has_effects()) return "it reads a variable";
  for (const Value* input : node.inputs()) {
    if (input && is_float(input->dtype()) && !holds_floats(input)) {
      return concat("it reads ", input->dtype());
    }
    if (not_finite_.contains(input)) {
      return concat("constant '", input->name, "' holds NaN or infinity");
    }
    if (is_masked(input) && !pads_with_nothing(node)) return "it reads a mask of minus infinity";
  }
  const Activation activation = fused_activation(node);
  const bool is_ones_tanh =
      activation == Activation::kTanh && scheme.convention == Convention::kOne;
  if (!is_clamp(activation) && !is_ones_tanh) {
    return concat("fused_activation_function ",
                  enumerator_names(activation)[static_cast<int>(activation)], " has no ",
                  scheme.name, " form");
  }
  const std::optional<LayerOperands> layer = layer_operands(node);
  const std::string why = layer ? layer_obstacle(node, *layer) : "";
  return why.empty() ? missing_kernel(node, scheme) : why;
}

}  // namespace oned
